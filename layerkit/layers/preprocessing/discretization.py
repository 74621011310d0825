"""Numbers as the bins that they fall in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.preprocessing import adapt_data
from layerkit.layers.preprocessing.adaptable import AdaptableLayer, adapt, progress_title
from layerkit.layers.preprocessing.category_encoding import (
    CategoricalLayer,
    encode,
    float_dtype_of,
    on_values,
)

_CHUNK_VALUES = 2**24


class Discretization(CategoricalLayer, AdaptableLayer):
    """The bin of each value. A bin holds its lower boundary, and not its upper one.

    Args:
        bin_boundaries: The boundaries, rising. There is one bin more than boundaries.
        num_bins: In their place, the number of equally full bins that `adapt` makes.
        epsilon: The error allowed in those quantiles, as a share of the data.
        output_mode: "int" for the bins, or an encoding as in CategoryEncoding.
        sparse: Whether an encoding is a SparseTensor.
        dtype: The float dtype in which values are compared and encodings are given.
        name: A name for display.

    Input shape:
        Any, dense, ragged or sparse.

    Output shape:
        The input's for "int", and otherwise as in CategoryEncoding.
    """

    _lk_untracked = frozenset({"_lk_boundaries"})
    _lk_version = 0  # tracked in place of the boundaries, so that graphs notice new ones

    def __init__(
        self,
        bin_boundaries: Any = None,
        num_bins: int | None = None,
        epsilon: float = 0.01,
        output_mode: str = "int",
        sparse: bool = False,
        dtype: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(output_mode, sparse, dtype=dtype, name=name, **kwargs)
        if (bin_boundaries is None) == (num_bins is None):
            raise ArgumentError("give either bin_boundaries, or num_bins and then call adapt")
        if not 0 < epsilon < 1:
            raise ArgumentError(f"epsilon must be between 0 and 1, got {epsilon}")
        self.num_bins = None if num_bins is None else whole_number("num_bins", num_bins)
        self.epsilon = epsilon
        self.bin_boundaries = bin_boundaries

    @property
    def bin_boundaries(self) -> list[float] | None:
        """The boundaries, or None until `adapt`."""
        return None if self._lk_boundaries is None else self._lk_boundaries.tolist()

    @bin_boundaries.setter
    def bin_boundaries(self, values: Any) -> None:
        if values is not None:
            values = np.array(values, "float64")
            if values.ndim != 1 or np.isnan(values).any() or (values[1:] < values[:-1]).any():
                raise ArgumentError(f"bin_boundaries must be a rising list, got {values!s:.80}")
        self._lk_boundaries: Tensor | None = None if values is None else as_tensor(values)
        self._lk_version += 1

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Sets the boundaries to quantiles of the data.

        Args:
            data: An array, a list or a table; or a Dataset or other source of batches.
            steps: The most batches to read from such a source.
        """
        adapt(self, data, steps)

    @property
    def _lk_is_adapted(self) -> bool:
        return self._lk_boundaries is not None

    def _lk_tallied(self, tally: Any, piece: Any) -> Any:
        if self.num_bins is None:
            raise StateError("this layer was given its bin_boundaries: to adapt, give it num_bins")
        sketch, array = np.empty((2, 0)) if tally is None else tally, adapt_data.numbers(piece)
        array = array if array.ndim else array[None]
        for chunk in adapt_data.finite_chunks(array, _CHUNK_VALUES, piece, progress_title(self)):
            both = np.concatenate([sketch, _sketch(chunk, self.epsilon)], axis=1)
            sketch = _thinned(both[:, both[0].argsort()], round(1 / self.epsilon))
        return sketch

    def _lk_take(self, tally: Any) -> None:
        if tally is None or not tally.size or self.num_bins is None:
            raise ArgumentError("cannot adapt to data that is empty")
        self.bin_boundaries = _thinned(tally, self.num_bins)[0, :-1].astype(float_dtype_of(self))

    def call(self, inputs: Any) -> Any:
        dtype = float_dtype_of(self)
        if self._lk_boundaries is not None:
            boundaries = ops.cast(self._lk_boundaries, dtype)
            bins = on_values(lambda x: ops.digitize(ops.cast(x, dtype), boundaries), inputs)
        elif isinstance(inputs, SymbolicTensor):
            bins = ops.cast(inputs, "int32")
        else:
            raise StateError("there are no bin boundaries yet: call adapt first")
        return encode(self, bins, bin_count(self), dtype)

    def get_checkpoint_state(self) -> Any:
        return None if self.num_bins is None else {"bin_boundaries": self.bin_boundaries}

    def set_checkpoint_state(self, state: Any) -> None:
        if state is not None:
            self.bin_boundaries = state["bin_boundaries"]

    def _lk_common_config(self) -> dict[str, Any]:
        config = super()._lk_common_config()
        config.pop("trainable", None)  # which Keras's class refuses
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Discretization":
        if config.get("num_bins") is None:
            return super().from_config(config)
        layer = super().from_config({**config, "bin_boundaries": None})
        layer.bin_boundaries = config.get("bin_boundaries")
        return layer


def bin_count(layer: Discretization) -> int:
    return layer.num_bins or len(layer._lk_boundaries) + 1  # type: ignore[arg-type]


# A sketch is a row of rising values over a row that says how many of the data each stands for.


def _sketch(chunk: NDArray[Any], epsilon: float) -> NDArray[Any]:
    spacing = max(chunk.size * epsilon, 1)
    values = np.sort(chunk, axis=None)[int(spacing) - 1 :: int(spacing)]
    return np.stack([values, np.full(len(values), spacing)])


def _thinned(sketch: NDArray[Any], most: int) -> NDArray[Any]:
    if sketch.shape[1] < most:
        return sketch
    below = np.cumsum(sketch[1])
    wanted = np.arange(1, most + 1) / most * below[-1]
    return np.stack([np.interp(wanted, below, sketch[0]), np.full(most, below[-1] / most)])
