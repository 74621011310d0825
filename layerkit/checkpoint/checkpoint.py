"""Checkpoint: a root from which everything reachable is saved and restored."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from layerkit.checkpoint.capture import Capture
from layerkit.checkpoint.edges import Names
from layerkit.checkpoint.format.reading import open_saved
from layerkit.checkpoint.io.atomic import write
from layerkit.checkpoint.io.source import is_stream
from layerkit.checkpoint.replacing import refuse_worse
from layerkit.checkpoint.restore import Restore
from layerkit.checkpoint.status import RestoreStatus
from layerkit.core.errors import ArgumentError
from layerkit.core.garbage_collector import collector_paused
from layerkit.distribution.group import on_chief


class Checkpoint(Names):
    """Saves and restores all that is reachable from `root` and from the named objects.

    A value's key is its path of attribute names, list positions and dict keys. Each name becomes an
    attribute, and more may be assigned later. Numbers, strings and containers of them are kept if
    they are given here by name.

    Args:
        root: An object whose own attributes are the first steps of the paths.
        **named: Models, layers, variables, optimizers, metrics, other Trackables, NumPy arrays and
            generators, plain data, and lists, tuples and dicts of these.

    Example:
        ```python
        import layerkit as keras

        model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
        step = keras.Variable(7)
        keras.Checkpoint(model=model, step=step).save("run.h5")

        twin = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
        keras.Checkpoint(model=twin).restore("run.h5")  # any part loads alone
        ```
    """

    _lk_untracked = frozenset({"root"})
    root: Any = None

    def __init__(self, root: Any = None, **named: Any) -> None:
        if isinstance(root, str | os.PathLike):
            raise ArgumentError("a Checkpoint takes objects; the path goes to `save` or `restore`")
        self.root = root
        for name, item in named.items():
            if hasattr(type(self), name):
                raise ArgumentError(f"{name!r} is taken by Checkpoint itself; choose another name")
            setattr(self, name, item)

    def save(self, path: Any) -> Any:
        """Writes every value to one HDF5 file, and returns `path`.

        Whatever goes wrong, a path holds the whole of either the old file or the new one. Sound
        weights are not replaced by NaN, nor by a layer that is yet to be built.

        Args:
            path: The exact path, to which nothing is added, or a binary file object.
        """
        save_once(path, lambda: write_checkpoint(self, path))
        return os.fspath(path) if isinstance(path, os.PathLike) else path

    def restore(
        self,
        path: Any,
        part: str | Sequence[str | int] | None = None,
        *,
        allow_missing: bool = False,
        skip_mismatch: bool = False,
    ) -> RestoreStatus:
        """Loads the values whose paths match. If it fails, nothing has changed.

        A value whose layer is not built yet, or whose slot is not made yet, is loaded when it is.

        Args:
            path: A path, a binary file object, or None to restore nothing.
            part: The path within the file, such as "gan/generator", that stands for the root.
            allow_missing: Whether a variable with no saved value may keep the one that it has.
            skip_mismatch: Whether all that does not fit is left alone, with a warning.

        Returns:
            A status, which lists the paths that are `restored`, `waiting`, `missing` and `unused`.
            Its `assert_consumed()` raises unless everything matched.
        """
        if path is None:
            return RestoreStatus(None)
        with collector_paused(), open_saved(path) as saved:
            options = {"allow_missing": allow_missing, "skip_mismatch": skip_mismatch}
            restore = Restore(saved.manifest, path, saved.manifest.find(part), **options)
            restore.start(saved, *_roots(self))
        return RestoreStatus(restore)


def _roots(checkpoint: Checkpoint) -> list[Any]:
    """The root, and then this object if it has names to put beside the root's own."""
    if checkpoint.root is None:
        return [checkpoint]
    return [checkpoint.root, checkpoint] if list(checkpoint._lk_edges()) else [checkpoint.root]


@collector_paused()
def write_checkpoint(checkpoint: Checkpoint, path: Any, follows: str | None = None) -> None:
    """`follows` is the file whose place this one takes, if that is not the one at `path`."""
    capture = Capture(*_roots(checkpoint))
    refuse_worse(capture, follows or path)
    capture.add_configs()
    write(path, capture.pieces())


def save_once(target: Any, save: Callable[[], None]) -> None:
    """In a data-parallel job, only rank 0 writes to a path. A stream is each rank's own."""
    save() if is_stream(target, "write") else on_chief(save)
