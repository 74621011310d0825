"""The base of backbones, and the loading of one by the table of its family."""

import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from layerkit.core.errors import ArgumentError, StateError, UnsupportedError
from layerkit.core.serialization import named_parameters
from layerkit.core.tracebacks import with_short_traceback
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.preset import Location, Preset
from layerkit.hub.presets.weights import Names, Weights, paths_in
from layerkit.layers.base.base_layer import sublayers
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.lora_layer import LoraLayer
from layerkit.models.model import Model

# The parts of a backbone that only some tasks use, by their published names.
POOLER, LANGUAGE_HEAD = "pooler.dense.weight", "lm_head.weight"


class Backbone(Model):
    """A published network without its preprocessing and its head. `from_preset` makes one.

    Args:
        **kwargs: A layer's options, such as `name` and `trainable`.
    """

    _lk_family = "hub"
    _lk_lora_targets: ClassVar[tuple[str, ...]] = ("query", "value")
    _lk_reads_text: ClassVar[bool] = True
    image_shape: Sequence[Any]  # if it does not
    hidden_dim: int  # the size of its output's last axis

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    @classmethod
    @with_short_traceback
    def from_preset(cls, preset: Location, load_weights: bool = True, **kwargs: Any) -> Any:
        """The backbone of a published model, of the class that its config names.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            load_weights: False gives the same architecture with new random weights.
            **kwargs: Arguments of the backbone's class, in place of what the config says.
        """
        published = Published(Preset(preset), load_weights)
        if not issubclass(published.family.backbone, cls):
            found = published.family.backbone.__name__
            raise ArgumentError(f"{preset} holds a {found}, and not a {cls.__name__}")
        backbone = published.backbone(filter(published.has, (POOLER, LANGUAGE_HEAD)), **kwargs)
        published.finish()
        return backbone

    def enable_lora(self, rank: int, target_layer_names: Sequence[str] | None = None) -> None:
        """Freezes the backbone, and gives some of its layers a low-rank update to train.

        Those layers' biases are trained too.

        Args:
            rank: The rank of each update.
            target_layer_names: The layers' names. By default each block's "query" and "value", or
                in a ResNet each block's "conv_1" and "conv_2".
        """
        names = self._lk_lora_targets if target_layer_names is None else target_layer_names
        names = [names] if isinstance(names, str) else names
        able = [layer for layer in sublayers(self) if isinstance(layer, LoraLayer)]
        known = list(dict.fromkeys(layer.name for layer in able))
        if unknown := [name for name in names if name not in known]:
            raise ArgumentError(f"no layer {unknown[0]!r} can take LoRA. Those that can: {known}")
        if any(layer.lora_enabled for layer in able):
            raise StateError(f"LoRA is already enabled on {self.name!r}")
        targets = [layer for layer in able if layer.name in names]
        for layer in targets:
            layer.enable_lora(rank)
        self.trainable = True
        for part in sublayers(self):
            part.trainable = part in targets
        for weight in self._lk_layer.added_weights:
            weight.trainable = False

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, and which of the layers are frozen or have LoRA."""
        config, layers = super().get_config(), _layers_by_path(self)
        frozen = [path for path, layer in layers.items() if not layer.trainable]
        frozen += [weight.name for weight in self._lk_layer.added_weights if not weight.trainable]
        lora = {
            path: [layer.lora_rank, layer.lora_alpha]
            for path, layer in layers.items()
            if isinstance(layer, LoraLayer) and layer.lora_enabled
        }
        return {**config, "frozen": frozen, "lora": lora}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        """A backbone with new weights.

        Args:
            config: What `get_config` gave.
            custom_objects: Your own classes and functions by name.
        """
        config = dict(config)
        frozen, lora = set(config.pop("frozen", ())), config.pop("lora", {})
        backbone = super().from_config(config, custom_objects)
        for path, layer in _layers_by_path(backbone).items():
            if path in lora and isinstance(layer, LoraLayer):
                layer.enable_lora(*lora[path])
            layer.trainable = path not in frozen
        for weight in backbone._lk_layer.added_weights:
            weight.trainable = weight.name not in frozen
        return backbone


def _layers_by_path(backbone: Backbone) -> dict[str, Layer]:
    """Each comes before those within it."""
    paths = paths_in(backbone)
    return {".".join(map(str, path)): x for path, x in paths if path and isinstance(x, Layer)}


def keep_arguments(backbone: Backbone, cls: type, arguments: dict[str, Any]) -> None:
    """Starts the constructor of `cls`, given its `locals()`. The config is these attributes."""
    Backbone.__init__(backbone, **arguments["kwargs"])
    for name in named_parameters(cls):
        setattr(backbone, name, arguments[name])


def finish_building(backbone: Backbone) -> None:
    backbone.trainable, backbone.built = backbone.trainable, True  # which reaches the new layers


class Head(NamedTuple):
    """How a family's published classifiers end.

    Attributes:
        output: The name of the last layer.
        hidden: The name of a layer before it, if there is one, with its `activation`.
        dropout: The options that may give the rate before the last layer. The first one counts.
    """

    output: str
    hidden: str | None = None
    activation: str | None = None
    dropout: tuple[str, ...] = ()
    has_bias: bool = True


class Family(NamedTuple):
    """How one kind of published model is read.

    Attributes:
        backbone: The class that it becomes.
        arguments: Gives that class's arguments from the config, and the optional parts wanted.
        names: The published name of each layer, or what gives those from the arguments.
        prefix: What a model with a head puts before those names.
        spare: A pattern for what else a file may hold: other tasks' heads, and constants.
    """

    backbone: type[Backbone]
    arguments: Callable[[Config, Collection[str]], dict[str, Any]]
    names: Names | Callable[[dict[str, Any]], Names]
    prefix: str
    spare: str
    head: Head


# By the config's `model_type`, or for timm the start of its `architecture`. The package imports
# every family's file, and each adds its own.
FAMILIES: dict[str, Family] = {}
TIMM_FAMILIES: dict[str, Family] = {}


def _family_of(config: Config) -> Family:
    config.require(quantization_config={}, pruned_heads={})
    if "auto_map" in config:
        raise UnsupportedError(f"{config.name} has an auto_map to code, which layerkit never runs")
    if not (architecture := config.text("architecture")):
        if "model_type" not in config:
            raise config.invalid("model_type", "the name of an architecture")
        return config.choice("model_type", FAMILIES, None)
    for start, family in TIMM_FAMILIES.items():
        if architecture.startswith(start):
            return family
    raise config.unsupported("architecture", f"of timm's only {', '.join(TIMM_FAMILIES)}")


class Published:
    """One loading of a preset's model, which ends by checking that every weight found its place."""

    def __init__(self, preset: Preset, load_weights: bool = True) -> None:
        self.preset, self.config = preset, preset.config()
        self.family = _family_of(self.config)
        self._loads = load_weights

    @functools.cached_property
    def weights(self) -> Weights:
        """Opened on first use, so that a refusal comes before a long download."""
        return Weights(self.preset, self.family.prefix)

    @property
    def most_tokens(self) -> int:
        return int(self.family.arguments(self.config, ())["max_sequence_length"])

    def has(self, name: str) -> bool:
        """Whether there is such a weight. Without weights, every optional part is made."""
        return not self._loads or name in self.weights

    def backbone(self, parts: Iterable[str] = (), **kwargs: Any) -> Any:
        """The backbone with its weights, and with these of its optional parts."""
        arguments = self.family.arguments(self.config, list(parts)) | kwargs
        if not self._loads:
            return self.family.backbone(**arguments)
        names = self.family.names(arguments) if callable(self.family.names) else self.family.names
        table = f"{names.get('token_embedding')}.weight"
        if arguments.get("tie_word_embeddings") and not self.has(table) and self.has(LANGUAGE_HEAD):
            self.weights.rename(LANGUAGE_HEAD, table)  # a file has tied weights under either name
        with self.weights.building():
            backbone = self.family.backbone(**arguments)
        self.weights.fill(backbone, names)
        return backbone

    def outputs_of(self, layer: str) -> int | None:
        """The size of a published head's output, or None if there is no such layer."""
        if not self._loads:
            labels = self.config.section("id2label").values
            return self.config.whole("num_classes", len(labels), least=0) or None
        return self.weights.shape(f"{layer}.weight")[0] if self.has(f"{layer}.weight") else None

    def fill(self, layer: Layer, name: str, has_bias: bool = True) -> None:
        """Fills a layer of a head. A bias that the published one lacks stays zero."""
        if self._loads and has_bias:
            self.weights.fill(layer, {"": name})
        elif self._loads:
            self.weights.fill(layer, {"kernel": f"{name}.weight"}, is_whole=False)

    def finish(self) -> None:
        if self._loads:
            head = self.family.head
            heads = [rf"{name}\.(weight|bias)" for name in (head.output, head.hidden) if name]
            self.weights.check_used("|".join([self.family.spare, *heads]))
