"""ONNX export and INT8 quantization."""
