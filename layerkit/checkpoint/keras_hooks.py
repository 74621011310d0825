"""The methods by which a layer that was written for Keras saves state of its own."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from layerkit.core.pickling import is_built_in
from layerkit.core.protocols import LayerLike
from layerkit.core.tensor import TensorLike
from layerkit.core.trackable import Trackable


def has_hooks(layer: LayerLike) -> bool:
    return not (is_built_in(layer.save_own_variables) and is_built_in(layer.save_assets))


def only_loads(layer: LayerLike) -> bool:
    """Whether it has a `load_own_variables` of its own for what the built-in method saves."""
    return not is_built_in(layer.load_own_variables) and is_built_in(layer.save_own_variables)


def load_own_again(layer: LayerLike) -> None:
    """Hands the weights that were just loaded to the layer's `load_own_variables`."""
    layer.save_own_variables(store := dict[str, Any]())
    layer.load_own_variables(store)


class KerasHooks(Trackable):
    """An edge of a built layer, for what its `save_own_variables` and `save_assets` give."""

    _lk_untracked = frozenset({"_layer"})

    def __init__(self, layer: LayerLike) -> None:
        self._layer = layer

    def get_checkpoint_state(self) -> Any:
        store: dict[str, Any] = {}
        if not is_built_in(self._layer.save_own_variables):
            self._layer.save_own_variables(store)
        store = {key: np.asarray(x) if isinstance(x, TensorLike) else x for key, x in store.items()}
        return {"store": store, "assets": self._assets()}

    def _assets(self) -> dict[str, Any]:
        if is_built_in(self._layer.save_assets):
            return {}
        with tempfile.TemporaryDirectory() as folder:
            self._layer.save_assets(folder)
            files = [path for path in sorted(Path(folder).rglob("*")) if path.is_file()]
            return {x.relative_to(folder).as_posix(): np.fromfile(x, "uint8") for x in files}

    def set_checkpoint_state(self, state: Any) -> None:
        if not (is_built_in(self._layer.load_own_variables) or only_loads(self._layer)):
            self._layer.load_own_variables(state["store"])
        if is_built_in(self._layer.load_assets):
            return
        with tempfile.TemporaryDirectory() as folder:
            for name, content in state["assets"].items():
                if Path(name).anchor or ".." in Path(name).parts:
                    raise ValueError(f"the asset {name!r} would lie outside its folder")
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            self._layer.load_assets(folder)
