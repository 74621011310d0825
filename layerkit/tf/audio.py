"""WAV files."""

from layerkit.core.exports import export as _export
from layerkit.tf_ops.io.wav import decode_wav as decode_wav, encode_wav as encode_wav

_export(__name__)
