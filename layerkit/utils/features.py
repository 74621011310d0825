"""The kinds of column in a FeatureSpace."""

from collections.abc import Iterable
from typing import Any

from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.naming import unique_name
from layerkit.core.serialization import Configurable
from layerkit.core.validation import one_of, whole_number
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.identity import Identity
from layerkit.layers.preprocessing.discretization import Discretization
from layerkit.layers.preprocessing.hashing import Hashing
from layerkit.layers.preprocessing.integer_lookup import IntegerLookup
from layerkit.layers.preprocessing.normalization import Normalization
from layerkit.layers.preprocessing.rescaling import Rescaling
from layerkit.layers.preprocessing.string_lookup import StringLookup

_KERAS_MODULE = "src.layers.preprocessing.feature_space"


class Feature(Configurable):
    """One column: its dtype, the layer that it goes through, and how the result is encoded."""

    _lk_family = _KERAS_MODULE

    def __init__(self, dtype: Any, preprocessor: Layer, output_mode: str) -> None:
        if not isinstance(preprocessor, Layer):
            raise DTypeError(f"a feature's preprocessor must be a layer, got {preprocessor!r:.60}")
        self.dtype, self.preprocessor = standardize_dtype(dtype), preprocessor
        self.output_mode = one_of("output_mode", output_mode, ("int", "one_hot", "float"))


class Cross(Configurable):
    """The combination of several categorical features, hashed into `crossing_dim` bins."""

    _lk_family = _KERAS_MODULE

    def __init__(
        self, feature_names: Iterable[str], crossing_dim: int, output_mode: str = "one_hot"
    ) -> None:
        self.feature_names = tuple(feature_names)
        if isinstance(feature_names, str) or len(self.feature_names) < 2:
            raise ArgumentError(f"a cross names two or more features, got {feature_names!r}")
        self.crossing_dim = whole_number("crossing_dim", crossing_dim)
        self.output_mode = one_of("output_mode", output_mode, ("int", "one_hot"))

    @property
    def name(self) -> str:
        return "_X_".join(self.feature_names)


def _layer_name(name: str | None, kind: str) -> str:
    return f"{name or unique_name(kind)}_preprocessor"


class FeatureKinds:
    """FeatureSpace's class methods, which describe a column in more detail than a word can."""

    @classmethod
    def feature(cls, dtype: Any, preprocessor: Layer, output_mode: str) -> Feature:
        """A column that goes through a layer of your choice.

        Args:
            dtype: The column's dtype, such as "float32", "int64" or "string".
            preprocessor: The layer. If it has `adapt` and was not given its state, it is adapted.
            output_mode: "float" or "int" to take its output as it is, or "one_hot" to encode it.
        """
        return Feature(dtype, preprocessor, output_mode)

    @classmethod
    def cross(
        cls, feature_names: Iterable[str], crossing_dim: int, output_mode: str = "one_hot"
    ) -> Cross:
        """The combination of several categorical features, for `crosses`.

        Args:
            feature_names: The features to combine.
            crossing_dim: The number of bins that the combinations are hashed into.
            output_mode: "one_hot", or "int" for the bin.
        """
        return Cross(feature_names, crossing_dim, output_mode)

    @classmethod
    def float_normalized(cls, name: str | None = None) -> Feature:
        """A number, less the mean and over the standard deviation that `adapt` finds.

        Args:
            name: The start of the layer's name.
        """
        layer = Normalization(name=_layer_name(name, "float_normalized"))
        return Feature("float32", layer, "float")

    @classmethod
    def float_rescaled(
        cls, scale: Any = 1.0, offset: Any = 0.0, name: str | None = None
    ) -> Feature:
        """A number, as x * scale + offset.

        Args:
            scale: The factor.
            offset: What is added afterwards.
            name: The start of the layer's name.
        """
        layer = Rescaling(scale, offset, name=_layer_name(name, "float_rescaled"))
        return Feature("float32", layer, "float")

    @classmethod
    def float_discretized(
        cls,
        num_bins: int | None,
        bin_boundaries: Any = None,
        output_mode: str = "one_hot",
        name: str | None = None,
    ) -> Feature:
        """A number, as the bin that it falls in.

        Args:
            num_bins: The number of equally full bins that `adapt` makes.
            bin_boundaries: Fixed boundaries instead. `num_bins` is then None, or their count + 1.
            output_mode: "one_hot", or "int" for the bin.
            name: The start of the layer's name.
        """
        if bin_boundaries is not None and num_bins == len(bin_boundaries) + 1:
            num_bins = None
        name = _layer_name(name, "float_discretized")
        return Feature("float32", Discretization(bin_boundaries, num_bins, name=name), output_mode)

    @classmethod
    def integer_categorical(
        cls,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        output_mode: str = "one_hot",
        name: str | None = None,
    ) -> Feature:
        """A whole number, as its place among those that `adapt` finds.

        Args:
            max_tokens: The most places, those for unknown numbers included.
            num_oov_indices: The places for unknown numbers. With 0 they are errors.
            output_mode: "one_hot", or "int" for the place.
            name: The start of the layer's name.
        """
        name = _layer_name(name, "integer_categorical")
        return Feature("int64", IntegerLookup(max_tokens, num_oov_indices, name=name), output_mode)

    @classmethod
    def string_categorical(
        cls,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        output_mode: str = "one_hot",
        name: str | None = None,
    ) -> Feature:
        """A string, as its place among those that `adapt` finds.

        Args:
            max_tokens: The most places, those for unknown strings included.
            num_oov_indices: The places for unknown strings. With 0 they are errors.
            output_mode: "one_hot", or "int" for the place.
            name: The start of the layer's name.
        """
        name = _layer_name(name, "string_categorical")
        return Feature("string", StringLookup(max_tokens, num_oov_indices, name=name), output_mode)

    @classmethod
    def integer_hashed(
        cls, num_bins: int, output_mode: str = "one_hot", name: str | None = None
    ) -> Feature:
        """A whole number, hashed into a bin.

        Args:
            num_bins: The number of bins.
            output_mode: "one_hot", or "int" for the bin.
            name: The start of the layer's name.
        """
        layer = Hashing(num_bins, name=_layer_name(name, "integer_hashed"))
        return Feature("int64", layer, output_mode)

    @classmethod
    def string_hashed(
        cls, num_bins: int, output_mode: str = "one_hot", name: str | None = None
    ) -> Feature:
        """A string, hashed into a bin.

        Args:
            num_bins: The number of bins.
            output_mode: "one_hot", or "int" for the bin.
            name: The start of the layer's name.
        """
        layer = Hashing(num_bins, name=_layer_name(name, "string_hashed"))
        return Feature("string", layer, output_mode)

    @classmethod
    def float(cls, name: str | None = None) -> Feature:
        """A number, as it is.

        Args:
            name: The start of the layer's name.
        """
        return Feature("float32", Identity(name=_layer_name(name, "float")), "float")
