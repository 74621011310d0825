"""Keras 2's names for files of weights, such as "run/cp-0003.ckpt", which end in anything."""

import os

from layerkit.checkpoint.io.atomic import write
from layerkit.core.errors import ArgumentError

_HDF5_ENDINGS = (".h5", ".hdf5")
_OTHER_FORMATS = (".keras", ".onnx", ".json", ".npy", ".npz", ".pb", ".safetensors", ".tflite")
_LIST, _FIELD = "checkpoint", b"model_checkpoint_path"


def is_prefix(path: str) -> bool:
    """Whether Keras 2 would have written one of TensorFlow's checkpoints under this name."""
    return not path.endswith((*_HDF5_ENDINGS, *_OTHER_FORMATS)) and bool(os.path.basename(path))


def check_weights_name(path: str) -> None:
    if not (path.endswith(_HDF5_ENDINGS) or is_prefix(path)):
        raise ArgumentError(
            f"{path!r} names a folder or another format. For weights, end it in .weights.h5 or .h5."
        )


def list_as_latest(path: str) -> None:
    """Names the file in its folder's list, where `tf.train.latest_checkpoint` looks."""
    folder, name = os.path.split(path)
    if os.path.exists(listing := os.path.join(folder, _LIST)) and not _is_list(listing):
        return  # it may be the very weights that were just saved
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in os.fsencode(name)
    ).encode()
    write(listing, [b'%b: "%b"\nall_%bs: "%b"\n' % (_FIELD, escaped, _FIELD, escaped)])


def _is_list(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_FIELD)) == _FIELD
