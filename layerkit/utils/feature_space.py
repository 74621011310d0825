"""The columns of a table as one encoded input."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard

import numpy as np

from layerkit import ops
from layerkit.console.progress_bar import track
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import FLOATS, STRING
from layerkit.core.errors import ArgumentError, DTypeError, LayerkitError, StateError, add_context
from layerkit.core.pickling import is_built_in
from layerkit.core.serialization import serialize
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text, holds_text
from layerkit.core.validation import one_of
from layerkit.data.dataset import Dataset
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.input_layer import Input
from layerkit.layers.merging.concatenate import Concatenate
from layerkit.layers.preprocessing import adapt_data
from layerkit.layers.preprocessing.adaptable import AdaptableLayer, progress_title
from layerkit.layers.preprocessing.category_encoding import CategoryEncoding
from layerkit.layers.preprocessing.discretization import Discretization, bin_count
from layerkit.layers.preprocessing.hashed_crossing import HashedCrossing
from layerkit.layers.preprocessing.hashing import BinningLayer
from layerkit.layers.preprocessing.normalization import Normalization
from layerkit.layers.preprocessing.vocabulary import VocabularyLayer
from layerkit.ops.sparse.composite import Composite
from layerkit.saving.model_files import save_model
from layerkit.training.data_adapters import frames
from layerkit.training.data_adapters.columns import as_columns
from layerkit.utils.features import Cross, Feature, FeatureKinds

_ROWS_IN_A_BATCH = 32  # for a Dataset of single rows, as in Keras


class FeatureSpace(FeatureKinds, Layer):
    """Encodes the columns of a table, each in its own way, and joins them.

    Describe the columns, and call `adapt` on the training data. Then call the FeatureSpace on
    batches or single rows, as in `Dataset.map`, or put it in a model, which then takes raw columns.

    Args:
        features: The kind of each column, by its name: "float", "float_normalized",
            "float_rescaled", "float_discretized", "integer_categorical", "string_categorical",
            "integer_hashed" or "string_hashed". The class methods of these names take options.
        output_mode: "concat" joins the features in the order of their names, and then the crosses.
            "dict" gives each under its name, which for a cross is like "a_X_b".
        crosses: Combinations of categorical features, each a tuple of names or a `cross`.
        crossing_dim: The number of bins of a cross that is given as a tuple.
        hashing_dim: The number of bins of "integer_hashed" and "string_hashed".
        num_discretization_bins: The number of bins of "float_discretized".
        name: A name for display.

    Input shape:
        A dict or a DataFrame of columns of the shape `(batch,)` or `(batch, 1)`, or a dict of
        single values. Columns that are not features are passed over.

    Output shape:
        `(batch, width)`, or a dict of such. Single values give `(width,)`.

    Example:
        ```python
        import layerkit as keras

        table = {"age": [25.0, 41.0, 63.0], "town": ["Oslo", "Lima", "Oslo"]}
        space = keras.utils.FeatureSpace({"age": "float_normalized", "town": "string_categorical"})
        space.adapt(table)
        assert space(table).shape == (3, 4)

        output = keras.layers.Dense(1)(space.get_encoded_features())
        model = keras.Model(space.get_inputs(), output)
        ```
    """

    _lk_family = "utils"
    _lk_own_config = ("fixed",)
    _lk_untracked = frozenset({"inputs", "encoded_features"})
    _lk_reads_columns = True

    def __init__(
        self,
        features: Mapping[str, Feature | str],
        output_mode: str = "concat",
        crosses: Iterable[Cross | Iterable[str]] | None = None,
        crossing_dim: int = 32,
        hashing_dim: int = 32,
        num_discretization_bins: int = 32,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        if not (isinstance(features, Mapping) and features and {*map(type, features)} == {str}):
            raise ArgumentError(f"expected a dict of features by name, got {features!r:.80}")
        self.output_mode = one_of("output_mode", output_mode, ("concat", "dict"))
        self.crossing_dim, self.hashing_dim = crossing_dim, hashing_dim
        self.num_discretization_bins = num_discretization_bins
        self.features = {key: _as_feature(self, key, kind) for key, kind in features.items()}
        self.crosses = [
            x if isinstance(x, Cross) else Cross(x, crossing_dim) for x in crosses or ()
        ]
        for cross in self.crosses:
            _check_cross(cross, self.features)
        self.preprocessors = {key: x.preprocessor for key, x in self.features.items()}
        self.crossers = {x.name: HashedCrossing(x.crossing_dim, name=x.name) for x in self.crosses}
        self.one_hot_encoders: dict[str, CategoryEncoding] = {}
        self.concat = Concatenate()
        self.inputs = {
            key: Input((1,), dtype=x.dtype, name=key) for key, x in self.features.items()
        }
        self.encoded_features: Any = None
        self._lk_fixed = [key for key, layer in self.preprocessors.items() if _is_fixed(layer)]
        self._lk_layer.converts_inputs, self._lk_layer.cast_to = False, None

    def adapt(self, dataset: Any, verbose: int = 1) -> None:
        """Learns the vocabularies, bins and statistics, in one pass over the data.

        Args:
            dataset: A dict of columns, a DataFrame, or a Dataset or list of batches or single rows
                in such a form. Labels beside them in a tuple are passed over.
            verbose: 0 hides the progress of a long pass.
        """
        layers = {k: x for k, x in self.preprocessors.items() if k not in self._lk_fixed}
        by_batch = {k: x for k, x in layers.items() if _adapts_by_batch(x)}
        tallies = dict.fromkeys(by_batch)
        # A user's layer has an `adapt` that takes all its data at once.
        others = {k: getattr(x, "adapt", None) for k, x in layers.items() if k not in by_batch}
        columns: dict[str, list[Any]] = {key: [] for key, adapt in others.items() if adapt}
        dataset, names = _in_batches(self, dataset), [*by_batch, *columns]
        batches, length = (
            _batches(self, dataset, names) if names else (),
            adapt_data.length_of(dataset),
        )
        for batch in track(batches, progress_title(self), length, visible=bool(verbose)):
            for key, layer in by_batch.items():
                tallies[key] = _for_feature(key, layer._lk_tallied, tallies[key], batch[key])
            for key, column in columns.items():
                column.append(batch[key])
        for key, layer in by_batch.items():
            _for_feature(key, layer._lk_take, tallies[key])
        for key, column in columns.items():
            rows = Dataset.from_tensor_slices(np.concatenate(column))
            _for_feature(key, others[key], rows.batch(_ROWS_IN_A_BATCH))
        self.encoded_features = None
        self.get_encoded_features()

    def get_inputs(self) -> dict[str, Any]:
        """An Input of the shape `(batch, 1)` for each feature, by its name."""
        return self.inputs

    def get_encoded_features(self) -> Any:
        """The symbolic output for `get_inputs`, from which to build the rest of a model."""
        if self.encoded_features is None:
            self.encoded_features = _encoded(self, self.inputs)
            self.built = True
        return self.encoded_features

    def call(self, data: Any) -> Any:
        columns = _columns(self, data, list(self.features))
        encoded = _encoded(self, {key: _as_batch(column) for key, column in columns.items()})
        if any(column.ndim == 0 for column in columns.values()):
            return {k: x[0] for k, x in encoded.items()} if type(encoded) is dict else encoded[0]
        return encoded

    def save(self, filepath: Any) -> None:
        """Writes the FeatureSpace with all that it has learnt, for `load_model`.

        Args:
            filepath: A path that ends in ".keras", which Keras opens too, or in ".h5".
        """
        save_model(self, filepath)

    def _lk_common_config(self) -> dict[str, Any]:
        return {"name": self.name}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "fixed": serialize(self._lk_fixed)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        space = super().from_config({key: x for key, x in config.items() if key != "fixed"})
        space._lk_fixed = list(config.get("fixed", space._lk_fixed))
        return space

    def get_build_config(self) -> dict[str, Any] | None:
        return {key: layer.get_build_config() for key, layer in self.preprocessors.items()}

    def build_from_config(self, config: dict[str, Any]) -> None:
        for key, layer in self.preprocessors.items():
            if config.get(key) and not layer.built:
                layer.build_from_config(config[key])
        self.built = True


def _as_feature(space: FeatureSpace, name: str, kind: Feature | str) -> Feature:
    if isinstance(kind, Feature):
        return kind
    makers: dict[str, Any] = {
        "float": space.float,
        "float_normalized": space.float_normalized,
        "float_rescaled": space.float_rescaled,
        "float_discretized": functools.partial(
            space.float_discretized, space.num_discretization_bins
        ),
        "integer_categorical": space.integer_categorical,
        "string_categorical": space.string_categorical,
        "integer_hashed": functools.partial(space.integer_hashed, space.hashing_dim),
        "string_hashed": functools.partial(space.string_hashed, space.hashing_dim),
    }
    return makers[one_of(f"the feature {name!r}", kind, list(makers))](name=name)


def _check_cross(cross: Cross, features: dict[str, Feature]) -> None:
    for name in cross.feature_names:
        if name not in features:
            raise ArgumentError(f"a cross names {name!r}, but the features are {list(features)}")
        if features[name].output_mode == "float":
            raise ArgumentError(
                f"only categories can be crossed, but {name!r} is a number: make it "
                '"float_discretized"'
            )


def _is_fixed(layer: Layer) -> bool:
    """Whether a new preprocessor came with the state that `adapt` would otherwise give it."""
    if isinstance(layer, Normalization):
        return layer._lk_given["mean"] is not None
    if isinstance(layer, Discretization):
        return layer.num_bins is None
    return isinstance(layer, VocabularyLayer) and layer._lk_is_adapted


def _adapts_by_batch(layer: Layer) -> TypeGuard[AdaptableLayer]:
    return isinstance(layer, AdaptableLayer) and is_built_in(layer.adapt)


def _for_feature(name: str, action: Any, *args: Any) -> Any:
    try:
        return action(*args)
    except LayerkitError as error:
        add_context(error, f"the feature {name!r}")
        raise


def _columns(space: FeatureSpace, data: Any, names: list[str]) -> dict[str, Any]:
    """Each of these features' values, as a tensor or as an array of strings."""
    if not (isinstance(data, Mapping) or frames.is_frame(data)):
        raise ArgumentError(f"expected a dict of columns or a DataFrame, got {data!r:.60}")
    if missing := [name for name in names if name not in data]:
        raise ArgumentError(f"the data lacks the features {missing}. It has {list(data)}.")
    return {key: _for_feature(key, _column, data[key], space.features[key].dtype) for key in names}


def _column(values: Any, dtype: str) -> Any:
    if isinstance(values, Composite):
        return values
    if frames.is_pandas(values) or not (isinstance(values, Tensor) or holds_text(values)):
        values = as_columns(values, "x")
    has_text = values.dtype == STRING if isinstance(values, Tensor) else holds_text(values)
    if has_text != (dtype == STRING):
        found, wanted = ("text", "numbers") if has_text else ("numbers", "text")
        raise DTypeError(f"expected {wanted}, got {found}")
    if has_text:
        return values if isinstance(values, Tensor) else as_text(values)
    return as_tensor(values, dtype if dtype in FLOATS else None)


def _as_batch(column: Any) -> Any:
    if column.ndim > 1:
        return column
    return column.reshape(-1, 1) if isinstance(column, np.ndarray) else ops.reshape(column, (-1, 1))


def _batches(space: FeatureSpace, data: Any, names: list[str]) -> Iterator[dict[str, Any]]:
    is_whole = isinstance(data, Mapping) or frames.is_frame(data)
    if not (is_whole or isinstance(data, Iterable)):
        raise ArgumentError(f"expected a dict of columns or a Dataset of them, got {data!r:.60}")
    for batch in [data] if is_whole else adapt_data.batches(data):
        columns = _columns(space, adapt_data.inputs_in(batch), names)
        yield {key: _as_batch(column) for key, column in columns.items()}


def _in_batches(space: FeatureSpace, data: Any) -> Any:
    """A Dataset of single rows is batched, since a row costs as much to count as a batch does."""
    if isinstance(data, Dataset):
        for first in data.take(1):
            columns = _columns(space, adapt_data.inputs_in(first), list(space.features))
            if any(column.ndim == 0 for column in columns.values()):
                return data.batch(_ROWS_IN_A_BATCH)
    return data


def _cardinality(name: str, layer: Layer) -> int:
    """How many different numbers a layer gives."""
    if isinstance(layer, VocabularyLayer):
        return layer.vocabulary_size()
    if isinstance(layer, Discretization):
        return bin_count(layer)
    if isinstance(layer, BinningLayer):
        return layer.num_bins
    raise ArgumentError(
        f"the feature {name!r} cannot be one-hot, since it is not known how many categories a "
        f'{type(layer).__name__} gives. Use output_mode="int" or "float".'
    )


def _one_hot(space: FeatureSpace, name: str, layer: Layer, ids: Any) -> Any:
    depth, encoders = _cardinality(name, layer), space.one_hot_encoders
    if name not in encoders or encoders[name].num_tokens != depth:
        encoders[name] = CategoryEncoding(depth, "multi_hot")
    return encoders[name](ids)


def _encoded(space: FeatureSpace, columns: dict[str, Any]) -> Any:
    for name, layer in space.preprocessors.items():
        if isinstance(layer, AdaptableLayer) and not layer._lk_is_adapted:
            raise StateError(f"the feature {name!r} is yet to be learnt: call adapt first")
    parts: list[tuple[str, Layer, str, Any]] = []
    values = {name: layer(columns[name]) for name, layer in space.preprocessors.items()}
    for name, feature in sorted(space.features.items()):
        parts.append((name, feature.preprocessor, feature.output_mode, values[name]))
    for cross in sorted(space.crosses, key=lambda cross: cross.name):
        layer = space.crossers[cross.name]
        bins = layer([values[name] for name in cross.feature_names])
        parts.append((cross.name, layer, cross.output_mode, bins))
    outputs = {
        name: _one_hot(space, name, layer, x) if mode == "one_hot" else x
        for name, layer, mode, x in parts
    }
    if space.output_mode == "dict":
        return outputs
    for name, output in outputs.items():
        if output.dtype not in FLOATS:
            raise DTypeError(
                f"the feature {name!r} gives {output.dtype}, and only floats are joined. Make it "
                '"one_hot", or give the FeatureSpace output_mode="dict".'
            )
    first, *others = outputs.values()
    return space.concat([first, *others]) if others else first
