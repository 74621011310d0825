"""The classifier, the regressor and the transformer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tree import flatten
from layerkit.wrappers.base import BaseWrapper


class SKLearnClassifier(ClassifierMixin, BaseWrapper):
    """A scikit-learn classifier that trains a model. Labels may be numbers or strings.

    The model has one output: a probability or a logit for each class, or for two classes a single
    one. Its loss may be categorical, sparse categorical or binary.

    Args:
        model: A function `model(X, y, **model_kwargs)` that gives a compiled model, where `y` is
            one-hot. Or a compiled model, of which a copy with new weights is trained.
        warm_start: Whether `fit` goes on from the last `fit`, or at first from the given weights.
        model_kwargs: More arguments for the function. A search sets one as `model_kwargs__units`.
        fit_kwargs: Arguments for `Model.fit`, such as `epochs`. As in scikit-learn,
            `class_weight` is a dict by label, or "balanced".
        random_state: Fixes the first weights, the order of the rows and dropout. With None they
            follow `utils.set_random_seed`.

    Attributes:
        model_: The trained model.
        history_: What its `fit` gave.
        classes_: The labels, in the order of the model's outputs.
    """

    _target_checks: dict[str, bool] = {}

    def _encode(self, y: Any, resumes: bool) -> NDArray[Any]:
        check_classification_targets(y)
        y = np.ravel(y)
        if not resumes:
            self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ArgumentError("a classifier needs two classes or more, but `y` has one class")
        if (unknown := np.setdiff1d(y, self.classes_)).size:
            raise ArgumentError(f"the labels {unknown} are not among the classes {self.classes_}")
        return (y[:, None] == self.classes_).astype("float32")

    def _weigh_classes(self, options: dict[str, Any], y: Any) -> None:
        if (given := options.pop("class_weight", None)) is None:
            return
        given, y = given.to_dict() if hasattr(given, "to_dict") else given, np.ravel(y)
        present = np.unique(y)
        weights = np.ones(len(self.classes_))
        weights[np.searchsorted(self.classes_, present)] = compute_class_weight(
            given, classes=present, y=y
        )
        if options.get("sample_weight") is None:
            options["class_weight"] = dict(enumerate(weights.tolist()))
        else:
            by_row = weights[np.searchsorted(self.classes_, y)]
            options["sample_weight"] = by_row * options["sample_weight"]

    def _targets(self, X: Any, encoded: NDArray[Any]) -> NDArray[Any]:
        shape, count = self._run(X[:1]).shape[1:], len(self.classes_)
        if count == 2 and shape in ((), (1,)):
            return encoded[:, 1:]
        if "sparse" in self._loss_name() and len(shape) == 1 and shape[0] >= count:
            return encoded.argmax(1)
        if shape != (count,):
            raise ShapeError(
                f"the labels have {count} classes, so the model's output needs shape "
                f"{(None, count)}, but it has {(None, *shape)}"
            )
        return encoded

    def _loss_name(self) -> str:
        loss = flatten(self.model_.loss)[0]
        return f"{loss if isinstance(loss, str) else getattr(loss, '__name__', type(loss))}".lower()

    def _note_outputs(self, outputs: NDArray[Any]) -> None:
        from_logits = getattr(flatten(self.model_.loss)[0], "from_logits", False)
        self._gives_logits = bool(from_logits or outputs.min() < 0 or outputs.max() > 1)
        if outputs[0].size == 1 and not from_logits and "hinge" not in self._loss_name():
            self._gives_logits = False  # it was trained towards 0 and 1

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each class's probability, in the order of `classes_`.

        Args:
            X: The features, of shape `(samples, features)`.
        """
        outputs = self._outputs(X)
        scores = ops.convert_to_tensor(outputs.reshape(len(outputs), -1), "float64")
        if scores.shape[1] < len(self.classes_):
            second = ops.sigmoid(scores) if self._gives_logits else ops.clip(scores, 0, 1)
            return ops.concatenate([1 - second, second], 1).numpy()
        scores = scores[:, : len(self.classes_)]  # a fold may lack some of the model's classes
        if self._gives_logits:
            return ops.softmax(scores).numpy()
        scores = ops.maximum(scores, float(np.finfo("float32").tiny))
        return (scores / ops.sum(scores, 1, keepdims=True)).numpy()

    def decision_function(self, X: Any) -> NDArray[Any]:
        """The model's outputs. For two classes, one score that is positive for the second.

        Args:
            X: The features, of shape `(samples, features)`.
        """
        if len(getattr(self, "classes_", ())) != 2:
            return self._outputs(X)[:, : len(self.classes_)]
        first, second = self.predict_proba(X).T
        return second - first

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label for each row.

        Args:
            X: The features, of shape `(samples, features)`.
        """
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


class SKLearnRegressor(MultiOutputMixin, RegressorMixin, BaseWrapper):
    """A scikit-learn regressor that trains a model.

    Args:
        model: A function `model(X, y, **model_kwargs)` that gives a compiled model, where `y` has
            two axes even for one target. Or a compiled model, of which a copy with new weights is
            trained.
        warm_start: Whether `fit` goes on from the last `fit`, or at first from the given weights.
        model_kwargs: More arguments for the function. A search sets one as `model_kwargs__units`.
        fit_kwargs: Arguments for `Model.fit`, such as `epochs`.
        random_state: Fixes the first weights, the order of the rows and dropout. With None they
            follow `utils.set_random_seed`.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        """The targets as float64, with as many axes as `fit` was given.

        Args:
            X: The features, of shape `(samples, features)`.
        """
        return super().predict(X).astype("float64")


class SKLearnTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseWrapper):
    """A scikit-learn transformer whose new features are a trained model's outputs.

    Args:
        model: A function `model(X, y, **model_kwargs)` that gives a compiled model, where `y` has
            two axes even for one target. Or a compiled model, of which a copy with new weights is
            trained.
        warm_start: Whether `fit` goes on from the last `fit`, or at first from the given weights.
        model_kwargs: More arguments for the function. A search sets one as `model_kwargs__units`.
        fit_kwargs: Arguments for `Model.fit`, such as `epochs`.
        random_state: Fixes the first weights, the order of the rows and dropout. With None they
            follow `utils.set_random_seed`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the model's own decides
        return tags

    def _note_outputs(self, outputs: NDArray[Any]) -> None:
        self._n_features_out = outputs.shape[-1]

    def fit_transform(self, X: Any, y: Any = None, **kwargs: Any) -> NDArray[Any]:
        """`fit`, and then `transform`."""
        return self.fit(X, y, **kwargs).transform(X)

    def transform(self, X: Any) -> NDArray[Any]:
        """The model's outputs.

        Args:
            X: The features, of shape `(samples, features)`.
        """
        return self._outputs(X)
