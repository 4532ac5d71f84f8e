"""Inference with the ONNX exports of other frameworks."""
