"""Export to ONNX: a model is traced on symbolic inputs, and each primitive op is translated."""

from layerkit.export.onnx.exporting import export_onnx

__all__ = ["export_onnx"]
