"""Makes the public function of each model, with its signature and its docstring."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from layerkit.applications.architecture import Architecture, Options, build
from layerkit.core.tracebacks import with_short_traceback
from layerkit.models.model import Model

A = TypeVar("A", bound=Architecture)
P = ParamSpec("P")

_ARGUMENTS = {
    "include_top": "Whether the model ends in its classifier. Without it, it gives features.",
    "weights": '"imagenet" for the weights that Keras publishes, which are downloaded once; None '
    "for random ones; or the path of a file of weights.",
    "input_tensor": "Symbolic images to start from, in place of a new `Input`.",
    "input_shape": "(height, width, channels), with sides of {least_size} or more. The weights "
    "for ImageNet take 3 channels, and were trained on {size} by {size} pixels.",
    "pooling": 'Without the classifier, "avg" or "max" reduces each channel to one number, and '
    "None keeps the feature map.",
    "classes": "The classifier's number of classes, which is 1000 with the weights for ImageNet.",
    "classifier_activation": "The classifier's activation. None gives logits.",
    "include_preprocessing": "Whether the model starts with the layers that scale its pixels.",
    "alpha": "The factor on each layer's number of filters.",
    "depth_multiplier": "The number of depthwise filters for each channel.",
    "minimalistic": "Whether to do without squeeze-and-excite, hard swish and 5 by 5 windows.",
    "dropout": "The rate of the classifier's dropout.",
    "dropout_rate": "The rate of the classifier's dropout.",
    "name": "The model's name.",
}
_RETURNS = (
    "A Functional model from images to (batch, classes). Without the classifier it gives (batch, "
    "rows, columns, channels), or with `pooling` (batch, channels)."
)


def usual_arguments(
    architecture: Architecture,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    input_shape: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    return build(architecture, options_in(locals()))


def options_in(arguments: dict[str, Any]) -> Options:
    return Options(*(arguments[name] for name in Options._fields))


def constructor(
    title: str, create: Callable[Concatenate[A, P], Model], architecture: A
) -> Callable[P, Model]:
    """The function called `title`, which is `create` with its first argument given."""

    @with_short_traceback
    def construct(*args: P.args, **kwargs: P.kwargs) -> Model:
        return create(architecture, *args, **kwargs)

    signature = inspect.signature(create)
    _, *parameters, name = signature.parameters.values()
    parameters.append(
        name.replace(default=architecture.name if architecture.has_fixed_name else None)
    )
    construct.__name__ = construct.__qualname__ = title
    construct.__module__ = type(architecture).__module__
    construct.__doc__ = _docstring(title, architecture, [x.name for x in parameters])
    vars(construct)["__signature__"] = signature.replace(parameters=parameters)
    return construct


def _docstring(title: str, architecture: Architecture, names: list[str]) -> str:
    def paragraph(text: str, first: int = 0, rest: int = 0) -> str:
        return textwrap.fill(text, 96, initial_indent=" " * first, subsequent_indent=" " * rest)

    sizes = {"size": architecture.size, "least_size": architecture.least_size}
    arguments = [paragraph(f"{name}: {_ARGUMENTS[name].format(**sizes)}", 4, 8) for name in names]
    sections = [
        paragraph(f"{title}: {architecture.summary}"),
        paragraph(architecture.pixels),
        "\n".join(["Args:", *arguments]),
        "\n".join(["Returns:", paragraph(_RETURNS, 4, 4)]),
    ]
    return "\n\n".join(sections)
