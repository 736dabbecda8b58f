"""Text generation, beside ONNX Runtime GenAI and llama.cpp."""
