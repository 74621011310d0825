"""A vector for each text, as the modules of a sentence-transformers model make it."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, MissingFileError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.validation import one_of, whole_number
from layerkit.hub.backbones.backbone import Backbone
from layerkit.hub.layers import parts
from layerkit.hub.layers.packing import Tokens
from layerkit.hub.layers.pooling import POOLING_MODES, pool
from layerkit.hub.preprocessing.text_preprocessors import TextEmbedderPreprocessor
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.preset import Location, Preset
from layerkit.hub.presets.weights import Weights
from layerkit.hub.tasks.task import sequence_output
from layerkit.hub.tasks.text_task import (
    TextTask,
    features_of,
    open_text_model,
    predict_by_length,
    reads,
    with_preprocessor,
)
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.dense import Dense
from layerkit.layers.normalization.layer_normalization import LayerNormalization
from layerkit.layers.normalization.unit_normalization import UnitNormalization
from layerkit.layers.regularization.dropout import Dropout

# Older configs have a flag for each mode, which ends in these words.
_POOLING_FLAGS = (
    *("cls_token", "max_tokens", "mean_tokens"),
    *("mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"),
)
_TORCH_ACTIVATIONS = {
    "torch.nn.modules.linear.Identity": None,
    **{
        f"torch.nn.modules.activation.{name}": name.lower()
        for name in ("Tanh", "ReLU", "GELU", "Sigmoid", "SiLU")
    },
}


class TextEmbedder(TextTask):
    """Gives a vector for each text, such that texts of like meaning lie close together.

    Args:
        backbone: A `Backbone` for text.
        preprocessor: A `TextEmbedderPreprocessor`. With None, it takes the backbone's dict.
        pooling_mode: How the tokens' vectors become one: "mean", "cls", "max", "lasttoken",
            "weightedmean" or "mean_sqrt_len_tokens". The results of a list are joined.
        normalize: Whether each vector is scaled to length 1, so that dot products are cosines.
        projection: Layers that are applied in turn to the pooled vector, before that scaling.
        truncate_dim: If given, only so many of each vector's first values are kept, after it.

    Input shape:
        A list of strings.

    Output shape:
        (batch, size).
    """

    def __init__(
        self,
        backbone: Backbone,
        preprocessor: TextEmbedderPreprocessor | None = None,
        pooling_mode: str | Sequence[str] = "mean",
        normalize: bool = True,
        *,
        projection: Sequence[Layer] = (),
        truncate_dim: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone, preprocessor, **kwargs)
        modes = [pooling_mode] if isinstance(pooling_mode, str) else list(pooling_mode)
        self.pooling_mode = [one_of("pooling_mode", mode, POOLING_MODES) for mode in modes or [""]]
        self.normalize, self.projection = normalize, list(projection)
        self.truncate_dim = truncate_dim and whole_number("truncate_dim", truncate_dim)

    @classmethod
    @with_short_traceback
    def from_preset(
        cls, preset: Location, load_weights: bool = True, **kwargs: Any
    ) -> "TextEmbedder":
        """A published embedder. A plain backbone gets the mean of its tokens, not normalised.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            load_weights: False gives the same architecture with new random weights.
            **kwargs: Arguments of the class, or the preprocessor's `sequence_length`.
        """
        root = Preset(preset)
        (_, files), (_, pooling_files), *rest = _modules_of(root)
        pooling = Config({}, "") if pooling_files is root else pooling_files.config()
        settings = root.config("config_sentence_transformers.json", optional=True)
        settings.require(model_type="SentenceTransformer")
        text = _text_arguments(files, settings) | {
            "pool_prompt": pooling.flag("include_prompt", True)
        }

        published = open_text_model(files, load_weights, cls.__name__)
        kwargs = with_preprocessor(kwargs, TextEmbedderPreprocessor, published, **text)
        backbone = published.backbone()
        published.finish()
        normalizes = bool(rest) and rest[-1][0] == "Normalize"
        arguments: dict[str, Any] = {
            "pooling_mode": _pooling_modes(pooling),
            "normalize": normalizes,
            "projection": [_layer(*x, load_weights) for x in rest[: len(rest) - normalizes]],
            "truncate_dim": settings.get("truncate_dim", None, int),
        }
        return cls(backbone, **arguments | kwargs)

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        inputs = features_of(self, inputs)
        vectors, _ = sequence_output(self.backbone, inputs)
        mask = ops.cast(inputs.get("pooling_mask", Tokens(inputs).mask), "bool")
        x = ops.concatenate([pool(mode, vectors, mask) for mode in self.pooling_mode], -1)
        for layer in self.projection:
            x = layer(x)
        x = ops.normalize(x, epsilon=1e-12) if self.normalize else x
        return x[:, : self.truncate_dim] if self.truncate_dim else x

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        *args: Any,
        prompt: str | None = None,
        prompt_name: str | None = None,
        **kwargs: Any,
    ) -> Any:
        """The texts' vectors, as an array.

        Args:
            x: A list of strings, or anything else that `Model.predict` takes.
            batch_size: The texts in a step. By default it depends on their length.
            verbose: 0 for silence.
            *args: The other arguments of `Model.predict`.
            prompt: Goes before each text, in place of the preprocessor's own.
            prompt_name: The same, by its name in the preset, such as "query".
            **kwargs: The other arguments of `Model.predict`.
        """
        if prompt is None and prompt_name is None:
            return super().predict(x, batch_size, verbose, *args, **kwargs)
        if args or kwargs or not reads(self, x) or None not in (prompt, prompt_name):
            raise ArgumentError(
                "predict takes one of `prompt` and `prompt_name`, with a list of texts and no "
                "callbacks. For anything else, set `model.preprocessor.prompt`."
            )
        if prompt_name is not None:
            prompts = self.preprocessor.prompts
            prompt = prompts[one_of("prompt_name", prompt_name, prompts)]
        rows = self.preprocessor._lk_encode(self.preprocessor._lk_rows(x), prompt)
        return predict_by_length(self, rows, batch_size, verbose)


def _modules_of(preset: Preset) -> list[tuple[str, Preset]]:
    """Each module's kind and files."""
    if not preset.has("modules.json"):
        if not preset.is_complete:
            raise MissingFileError(
                f"the cache has no modules.json for {preset}, which would say how it pools, and "
                "the Hub cannot be reached"
            )
        return [("Transformer", preset), ("Pooling", preset)]
    listed, modules = preset.json("modules.json"), []
    for entry in listed if isinstance(listed, list) else ():
        module = Config(entry, preset.describe("modules.json"))
        package, _, kind = module.text("type").rpartition(".")
        if not package.startswith("sentence_transformers."):
            raise module.unsupported("type", "only the modules of sentence-transformers itself")
        modules.append((kind, preset.within(module.text("path"))))
    if (kinds := [kind for kind, _ in modules])[:2] != ["Transformer", "Pooling"]:
        raise UnsupportedError(f"{preset} has the modules {kinds}, not a Transformer and a Pooling")
    return modules


def _pooling_modes(config: Config) -> Any:
    flags = zip(POOLING_MODES, _POOLING_FLAGS)
    flagged = [mode for mode, words in flags if config.flag(f"pooling_mode_{words}", False)]
    return config.get("pooling_mode", flagged or "mean", str, list)


def _text_arguments(files: Preset, settings: Config) -> dict[str, Any]:
    config = files.config("sentence_bert_config.json", optional=True)
    config.require(transformer_task="feature-extraction", module_output_name="token_embeddings")
    config.require(query_length=0, document_length=0, query_expansion={}, processing_kwargs={})
    config.require(model_args={}, tokenizer_args={}, config_args={})
    named = settings.section("prompts")
    prompts = {name: named.text(name) for name in named.values}
    arguments: dict[str, Any] = {
        "prompts": prompts,
        "prompt": settings.choice("default_prompt_name", prompts | {None: ""}, None),
        "lowercase": config.flag("do_lower_case", False),
    }
    if "max_seq_length" in config:
        arguments["sequence_length"] = config.whole("max_seq_length")
    return arguments


def _layer(kind: str, files: Preset, load_weights: bool) -> Layer:
    """A module that follows the pooling."""
    if kind == "Normalize":
        return UnitNormalization()
    if kind not in ("Dense", "Dropout", "LayerNorm"):
        raise UnsupportedError(f"{files} is a {kind} module, which layerkit does not implement")
    config = files.config()
    config.require(module_input_name="sentence_embedding", module_output_name="sentence_embedding")
    if kind == "Dropout":
        return Dropout(config.number("dropout", 0.2))
    layer: Layer
    if kind == "Dense":
        config.require(use_residual=False)
        usual = "torch.nn.modules.activation.Tanh"
        activation = config.choice("activation_function", _TORCH_ACTIVATIONS, usual)
        layer = Dense(config.whole("out_features"), activation, config.flag("bias", True))
        size, name = config.whole("in_features"), "linear"
    else:
        layer, size, name = LayerNormalization(epsilon=1e-5), config.whole("dimension"), "norm"
    if not load_weights:
        return parts.built(layer, size)
    weights = Weights(files)
    with weights.building():
        parts.built(layer, size)
    weights.fill(layer, {"": name})
    weights.check_used()
    return layer
