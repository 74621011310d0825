"""Layers that learn their state from data, and not by gradients."""

from collections.abc import Callable
from typing import Any

from layerkit.console.progress_bar import track
from layerkit.layers.base.layer import Layer
from layerkit.layers.preprocessing import adapt_data


class AdaptableLayer(Layer):
    """A subclass sums up each batch in a tally of plain data, and then makes its state of that."""

    _lk_untracked = frozenset({"_lk_tally"})
    _lk_tally: Any = None
    adapt: Callable[..., None]  # its arguments differ between layers

    @property
    def _lk_is_adapted(self) -> bool:
        """Whether it has the state that a call needs."""
        raise NotImplementedError

    def _lk_tallied(self, tally: Any, piece: Any) -> Any:
        """The tally, which is None at first, with one more batch in it."""
        raise NotImplementedError

    def _lk_take(self, tally: Any) -> None:
        """Sets the state. Raises if the tally has nothing in it."""
        raise NotImplementedError

    def update_state(self, data: Any) -> None:
        """Takes one more batch into account, for `finalize_state`. `adapt` does both for you.

        Args:
            data: A batch of inputs, or a tuple that starts with one.
        """
        self._lk_tally = self._lk_tallied(self._lk_tally, adapt_data.inputs_in(data))

    def finalize_state(self) -> None:
        """Sets the layer's state from the batches that `update_state` has had, if there are any."""
        if self._lk_tally is not None:
            self._lk_take(self._lk_tally)

    def reset_state(self) -> None:
        """Forgets the batches that `update_state` has had."""
        self._lk_tally = None


def adapt(layer: AdaptableLayer, data: Any, steps: int | None = None) -> None:
    """Sets the layer's state from all the data. If that fails, the state is as it was."""
    tally, pieces = None, adapt_data.pieces(data, steps)
    if adapt_data.is_stream(data):
        pieces = track(pieces, progress_title(layer), steps or adapt_data.length_of(data))
    for piece in pieces:
        tally = layer._lk_tallied(tally, piece)
    layer._lk_take(tally)
    layer.reset_state()


def progress_title(layer: Layer) -> str:
    return f"Adapting {layer.name}"
