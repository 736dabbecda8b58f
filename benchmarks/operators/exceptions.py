"""The cases that may take over twice ONNX Runtime's time, by name, each with the reason."""

EXCEPTIONS: dict[str, str] = {}
