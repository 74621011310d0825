"""Export to ONNX: a model is traced on symbolic inputs, and each primitive op is translated."""
