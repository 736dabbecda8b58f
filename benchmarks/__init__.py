"""graphsink beside ONNX Runtime and OpenVINO. Run with `make bench`."""
