"""The score for which a model was saved as the best so far."""

import contextlib
import contextvars
import math
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from layerkit.checkpoint.format.reading import open_saved
from layerkit.checkpoint.io.limits import DamagedFileError, ForeignFileError, MissingFileError
from layerkit.checkpoint.matching import Pairing


class Score(NamedTuple):
    monitor: str
    value: float
    steps: int  # the optimizer's count
    data: int  # a digest of the loss and the data that it was measured with


current: contextvars.ContextVar[Score | None] = contextvars.ContextVar("score", default=None)


@contextlib.contextmanager
def scored(score: Score | None) -> Iterator[None]:
    """Has the models that the block saves keep this score."""
    token = current.set(score if score and math.isfinite(score.value) else None)
    try:
        yield
    finally:
        current.reset(token)


def read_score(path: str) -> Score | None:
    """None if there is no sound file with a score."""
    try:
        with open_saved(path) as saved:
            fields = saved.manifest.nodes[0].get("score")
            if not isinstance(fields, dict):
                return None
            saved.verify()
    except (DamagedFileError, ForeignFileError, MissingFileError):
        return None
    values: list[Any] = [fields.get(name) for name in Score._fields]
    return Score(*values) if list(map(type, values)) == [str, float, int, int] else None


def holds_weights_of(path: str, model: Any) -> bool:
    """Whether the model has the file's weights, or is to take them when it is built."""
    with open_saved(path) as saved:
        values = saved.manifest.values
    if isinstance(pairing := model._lk_restore, Pairing) and pairing.unbuilt:
        return pairing.restore.manifest.values == values
    digests = {value["crc32"] for value in values}
    weights = model.weights
    return bool(weights) and all(zlib.crc32(x.value._view()) in digests for x in weights)
