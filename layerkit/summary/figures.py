"""Figures, drawn by matplotlib with no window and no global state."""

import io
import os
from typing import Any

from layerkit.core.optional import require
from layerkit.distribution.group import is_chief


def new_figure(purpose: str, **options: Any) -> Any:
    figure = require("matplotlib.figure", purpose).Figure(**options)

    def as_png() -> bytes:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png")
        return buffer.getvalue()

    figure._repr_png_ = as_png  # a notebook shows it even if pyplot was never imported
    return figure


def save_figure(figure: Any, path: Any) -> None:
    """In SVG and PDF, text stays text that can be searched and copied. Only rank 0 saves."""
    if not is_chief():
        return
    settings = {"svg.fonttype": "none", "pdf.fonttype": 42}
    with require("matplotlib", "saving a figure").rc_context(settings):
        figure.savefig(os.fspath(path))


# Names are the user's: "$" and "_" in them are not markup.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
