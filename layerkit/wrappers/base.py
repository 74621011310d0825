"""What the scikit-learn estimators share: checking the data, and making and training a model."""

import contextlib
import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.pickling import pickled_as
from layerkit.core.tree import describe
from layerkit.models.cloning import clone_model
from layerkit.models.model import Model
from layerkit.ops.random.seed_generator import seeded
from layerkit.training.compile import Compilable, compiled_of

_FEATURE_CHECKS = {"accept_sparse": "csr", "allow_nd": True}
_ROWS_A_PREDICTION = 256
_DICTS = ("model_kwargs", "fit_kwargs")


class BaseWrapper(BaseEstimator):
    _target_checks: dict[str, bool] = {"multi_output": True, "y_numeric": True}

    def __init__(
        self,
        model: Any,
        warm_start: bool = False,
        model_kwargs: dict[str, Any] | None = None,
        fit_kwargs: dict[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.model, self.warm_start, self.random_state = model, warm_start, random_state
        self.model_kwargs, self.fit_kwargs = model_kwargs, fit_kwargs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = tags.target_tags.required = True
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        return (*pickled_as(type(self)), self.__getstate__())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "history_")

    @property
    def epoch_(self) -> list[int]:
        """The numbers of the epochs that the last `fit` ran."""
        check_is_fitted(self)
        return list(self.history_.epoch)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments. With `deep`, also each entry of the dicts, as in `fit_kwargs__epochs`."""
        params: dict[str, Any] = super().get_params(deep)
        for name in _DICTS if deep else ():
            if isinstance(params.get(name), dict):
                params.update({f"{name}__{key}": value for key, value in params[name].items()})
        return params

    def set_params(self, **params: Any) -> Any:
        """Sets arguments, or single entries of the dicts, as in `model_kwargs__units=8`."""
        entries = [key for key in params if key.startswith(tuple(f"{x}__" for x in _DICTS))]
        super().set_params(**{key: params[key] for key in params if key not in entries})
        for entry in entries:
            name, key = entry.split("__", 1)
            setattr(self, name, {**(getattr(self, name) or {}), key: params[entry]})
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **kwargs: Any) -> Any:
        """Trains a model, and gives the estimator.

        Args:
            X: The features, of shape `(samples, features)`.
            y: The labels or targets, with a row for each sample.
            sample_weight: A weight for each sample.
            **kwargs: Arguments of `Model.fit`, such as `epochs`, which override `fit_kwargs`.
        """
        resumes = bool(self.warm_start) and self.__sklearn_is_fitted__()
        if not resumes and self.__sklearn_is_fitted__():
            delattr(self, "history_")  # so that a fit that fails leaves it unfitted
        X, y = validate_data(
            self, X, y, reset=not resumes, **_FEATURE_CHECKS, **self._target_checks
        )
        targets = self._encode(y, resumes)
        with self._seeded():
            if not resumes:
                self.model_ = self._new_model(X, targets)
            options = {**(self.fit_kwargs or {}), **kwargs}
            if sample_weight is not None:
                options["sample_weight"] = _row_weights(sample_weight, len(targets))
            self._weigh_classes(options, y)
            if (validation := options.get("validation_data")) and isinstance(
                validation, list | tuple
            ):
                x, labels, *weights = validation
                options["validation_data"] = (
                    x,
                    self._targets(X, self._encode(labels, True)),
                    *weights,
                )
            history = self.model_.fit(X, self._targets(X, targets), **options)
        self._note_outputs(self._run(X[:_ROWS_A_PREDICTION]))
        self.history_ = history
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The model's outputs. A single one is a vector if the targets were.

        Args:
            X: The features, of shape `(samples, features)`.
        """
        outputs = self._outputs(X)
        return outputs.ravel() if self._has_flat_target and outputs[0].size == 1 else outputs

    def _seeded(self) -> Any:
        if self.random_state is None:
            return contextlib.nullcontext()
        return seeded(int(check_random_state(self.random_state).randint(2**31)))

    def _new_model(self, X: Any, y: NDArray[Any]) -> Model:
        if isinstance(self.model, Model):
            if self.model_kwargs:
                raise ArgumentError("`model_kwargs` needs `model` to be a function that takes them")
            model = _checked(self.model)
            return copy.deepcopy(model) if self.warm_start else _untrained_copy(model)
        if not callable(self.model):
            raise ArgumentError(
                f"`model` is a compiled Model or a function that gives one, got {self.model!r:.80}"
            )
        return _checked(self.model(X=X, y=y, **(self.model_kwargs or {})))

    def _encode(self, y: Any, resumes: bool) -> NDArray[Any]:
        """The targets as a function that makes the model sees them: with at least two axes."""
        y = np.asarray(y)
        if not resumes:
            self._has_flat_target = y.ndim == 1
        return y[:, None] if y.ndim == 1 else y

    def _weigh_classes(self, options: dict[str, Any], y: Any) -> None:
        """Puts the `class_weight` among these arguments of `Model.fit` in the model's terms."""

    def _targets(self, X: Any, encoded: NDArray[Any]) -> NDArray[Any]:
        """The encoded targets as the model's loss wants them."""
        return encoded

    def _note_outputs(self, outputs: NDArray[Any]) -> None:
        """Sees what the trained model gives for some of its data."""

    def _run(self, X: Any) -> NDArray[Any]:
        outputs = self.model_.predict(X, batch_size=_ROWS_A_PREDICTION, verbose=0)
        if not isinstance(outputs, np.ndarray):
            raise UnsupportedError(
                f"{type(self).__name__} needs a model with one output, got {describe(outputs)}"
            )
        return outputs

    def _outputs(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self._run(validate_data(self, X, reset=False, **_FEATURE_CHECKS))


def _row_weights(given: Any, rows: int) -> NDArray[Any]:
    weights = np.asarray(given, "float64")
    weights = weights if weights.ndim else np.full(rows, weights)
    if weights.shape != (rows,):
        raise ShapeError(f"expected a sample_weight for each of {rows} rows, got {weights.shape}")
    if not weights.any():
        raise ArgumentError("sample_weight must hold at least one number that is not zero")
    return weights


def _checked(model: Any) -> Model:
    if not isinstance(model, Model):
        raise ArgumentError(f"the function `model` must give a Model, got {model!r:.80}")
    if not model.compiled:
        raise ArgumentError(f"call compile() on the model {model.name!r} before it is wrapped")
    return model


def _untrained_copy(model: Model) -> Model:
    """With new weights, so that no fold of a cross-validation has seen its test rows."""
    if type(model).compile is not Compilable.compile:
        raise UnsupportedError(
            f"{type(model).__name__} has a compile() of its own, which cannot be repeated on a "
            "copy. Pass a function that makes and compiles the model."
        )
    clone, optimizer = clone_model(model), model.optimizer
    clone.compile(
        optimizer and type(optimizer).from_config(optimizer.get_config()),
        **copy.deepcopy(compiled_of(model).arguments),
        run_eagerly=model.run_eagerly,
        steps_per_execution=model.steps_per_execution,
    )
    spared = optimizer and optimizer._lk_optimizer
    if spared and (spared.undecayed or spared.undecayed_names):
        twins = [new for old, new in zip(model.weights, clone.weights) if old in spared.undecayed]
        clone.optimizer.exclude_from_weight_decay(twins, spared.undecayed_names)
    return clone
