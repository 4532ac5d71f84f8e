"""The ONNX exports of other frameworks, and the model cards that are derived for them."""
