"""Models written out for other runtimes."""

from layerkit.core.exports import export as _export

_export(__name__)  # nothing, so that `keras.export.ExportArchive` leads to the manual
