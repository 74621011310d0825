"""What came of a restore."""

from collections.abc import Callable

from layerkit.checkpoint.format.manifest import some_of
from layerkit.checkpoint.restore import Restore
from layerkit.core.errors import CheckpointError


class UnmatchedError(CheckpointError, AssertionError):
    """One of a status's assertions does not hold."""


class RestoreStatus:
    """Lists of paths, which change as waiting values are loaded. Each method gives `self`."""

    def __init__(self, restore: Restore | None) -> None:
        self._restore = restore

    def _paths(self, wanted: Callable[[Restore, int], bool]) -> list[str]:
        if (restore := self._restore) is None:
            return []
        nodes = restore.manifest.nodes
        return [
            path
            for number, path in restore.manifest.paths(restore.root).items()
            if "value" in nodes[number] or "state" in nodes[number]
            if wanted(restore, number)
        ]

    @property
    def restored(self) -> list[str]:
        """The saved values that have been loaded."""
        return self._paths(lambda restore, node: node in restore.restored)

    @property
    def waiting(self) -> list[str]:
        """The saved values that will be loaded when a layer is built or a slot is made."""
        return self._paths(lambda r, node: node in r.expected and node not in r.restored)

    @property
    def unused(self) -> list[str]:
        """The saved values that nothing has asked for."""
        return self._paths(lambda r, node: node not in r.expected and node not in r.restored)

    @property
    def missing(self) -> list[str]:
        """The live variables for which the file had no value, or none that fits."""
        return list(self._restore.missing) if self._restore else []

    def assert_nontrivial_match(self) -> "RestoreStatus":
        """Raises unless something was restored, or waits to be."""
        name = self._name()
        if not (self.restored or self.waiting):
            raise UnmatchedError(f"nothing matched {name}, which holds {some_of(self.unused)}")
        return self

    def assert_existing_objects_matched(self) -> "RestoreStatus":
        """Raises unless each live variable was restored."""
        name = self._name()
        if self.missing:
            raise UnmatchedError(f"{name} had no values for {some_of(self.missing)}")
        return self

    def assert_consumed(self) -> "RestoreStatus":
        """Raises unless each live variable was restored and each saved value was used."""
        self.assert_existing_objects_matched()
        for paths, state in ((self.waiting, "still waiting"), (self.unused, "unused")):
            if paths:
                raise UnmatchedError(f"values in {self._name()} are {state}: {some_of(paths)}")
        return self

    def expect_partial(self) -> "RestoreStatus":
        """For scripts written for tf.train. Unused values are always passed over quietly."""
        return self

    def _name(self) -> str:
        if self._restore is None:
            raise UnmatchedError("nothing was restored, since the path was None")
        return self._restore.manifest.name

    def __repr__(self) -> str:
        lists = ("restored", "waiting", "missing", "unused")
        return f"<RestoreStatus {', '.join(f'{len(getattr(self, x))} {x}' for x in lists)}>"
