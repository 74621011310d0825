"""The arguments of `compile`, from any version of Keras."""

from typing import Any

from layerkit.core.errors import LayerkitError
from layerkit.core.serialization import UnknownObjectError, deserialize, find_custom, resolve
from layerkit.saving.keras_files.arguments import Config
from layerkit.saving.keras_files.upgrade import Upgrader, is_entry, plain_data
from layerkit.training.targets import look_up

_SUPPLY = " (give it in custom_objects)"
_KEPT = ("loss_weights", "run_eagerly", "steps_per_execution")


def compile_arguments(given: Config, upgrader: Upgrader, scales_loss: bool) -> Config:
    """What `compile_from_config` takes. An unknown loss stays, so that `fit` can name it.

    `scales_loss` says that the file has a LossScaleOptimizer's state. Keras 3 names only the inner
    optimizer of one that `compile` made.
    """
    given = plain_data(given)
    config = {name: given[name] for name in _KEPT if given.get(name) is not None}
    optimizer = given.get("optimizer_config", given.get("optimizer"))
    if not given.keys() & {"optimizer", "optimizer_config"}:  # Keras 3 can lose it in saving twice
        upgrader.left["the optimizer, which the file does not name"] = None
    if is_entry(optimizer) and upgrader.is_keras_2:
        optimizer = _keras_2_optimizer(optimizer)
    if scales_loss and is_entry(optimizer) and optimizer["class_name"] != "LossScaleOptimizer":
        options = {"inner_optimizer": optimizer, "name": "loss_scale_optimizer"}
        optimizer = {"class_name": "LossScaleOptimizer", "config": options}
        optimizer["layerkit_config"] = {"is_automatic": True}
    for name, family, entry in (
        ("optimizer", "optimizers", optimizer),
        ("loss", "losses", given.get("loss")),
    ):
        try:
            config[name] = upgrader.value(entry, family=family)
            (look_up if name == "loss" else resolve)(deserialize(config[name], family), family)
        except LayerkitError as error:
            is_unknown = isinstance(error, UnknownObjectError)
            config[name] = entry if is_unknown else None
            upgrader.left[
                f"the {name} {_label(entry)}" + (_SUPPLY if is_unknown else f" ({error})")
            ] = None
    for name in ("metrics", "weighted_metrics"):
        config[name] = _known_metrics(given.get(name), upgrader)
    return config


def _label(entry: Any) -> str:
    if is_entry(entry):
        entry = entry["config"] if entry["class_name"] == "function" else entry["class_name"]
    return f"{entry!r:.60}"


def _keras_2_optimizer(entry: Config) -> Config:
    while entry["class_name"].startswith("LossScaleOptimizer"):  # whose own state is not saved
        entry = entry["config"].get("inner_optimizer") or entry["config"]["optimizer"]
    name, config = entry["class_name"], dict(entry["config"])
    if find_custom(name) is None:
        name = name.removeprefix("Custom>").removeprefix("Addons>")
    if "lr" in config:
        config["learning_rate"] = config.pop("lr")
    if config.get("epsilon") is None:
        config.pop("epsilon", None)
    if config.get("decay") and not is_entry(config["learning_rate"]):
        schedule = {"initial_learning_rate": config["learning_rate"], "decay_steps": 1}
        schedule["decay_rate"] = config.pop("decay")
        config["learning_rate"] = {"class_name": "InverseTimeDecay", "config": schedule}
    return {"class_name": name, "config": config}


def _known_metrics(given: Any, upgrader: Upgrader) -> Any:
    """The same nest, less the metrics that nobody has supplied."""
    if isinstance(given, dict) and not is_entry(given):
        return {key: _known_metrics(item, upgrader) or [] for key, item in given.items()}
    if isinstance(given, list | tuple):
        known = [_known_metrics(item, upgrader) for item in given]
        if len(known) == 1 and isinstance(known[0], list):  # Keras 2's list for the only output
            return known[0]
        return [item for item in known if item is not None]
    if is_entry(given) and given["class_name"] == "MeanMetricWrapper" and upgrader.is_keras_2:
        name, function = given["config"].get("name"), given["config"].get("fn")
        given = name if name in ("acc", "accuracy") else function
    try:
        entry = upgrader.value(given, family="metrics")
        look_up(deserialize(entry, "metrics"), "metrics")
    except LayerkitError:
        upgrader.left[f"the metric {_label(given)}{_SUPPLY}"] = None
        return None
    return entry
