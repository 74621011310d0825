"""The primitives of the layers that number categories."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError, OutOfRangeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor

Salt: TypeAlias = tuple[int, int] | None

UNKNOWN_PLACE = -2


def _rule(x: Spec, bins: int, salt: Salt) -> Spec:
    if x.dtype != "int64":
        raise DTypeError(f"expected int64, got {x}")
    if not 0 < bins < 2**63:
        raise ArgumentError(f"the number of bins must be positive and fit in int64, got {bins}")
    return x


def _text_rule(text: Spec, ends: Spec, bins: int, salt: Salt) -> Spec:
    if text.dtype != "uint8":
        raise DTypeError(f"expected bytes, got {text}")
    return _rule(ends, bins, salt)


def _kernel(name: str, output: Spec, length: int, bins: int, salt: Salt) -> Kernel:
    keys = [(key + 2**63) % 2**64 - 2**63 for key in salt or ()]
    params = {"count": output.size, "bytes": length, "bins": bins, "salted": bool(keys)}
    return Kernel(name, "any", salt=keys, **params)


HASH_INTEGERS = Op(
    "hash_integers",
    attributes=["bins", "salt"],
    rule=_rule,
    kernel=lambda y, x, **how: _kernel("hash_integers", y, 0, **how),
)
# Inputs: the bytes of all the strings together, and where each string ends.
HASH_TEXT = Op(
    "hash_text",
    attributes=["bins", "salt"],
    rule=_text_rule,
    kernel=lambda y, text, ends, **how: _kernel("hash_text", y, text.size, **how),
)


def unknown_token(token: Any, *_: Any) -> OutOfRangeError:
    return OutOfRangeError(
        f"{token!r} is not in the vocabulary. To allow that, pass num_oov_indices=1."
    )


def _found_rule(places: Spec, tokens: Spec) -> Spec:
    if {places.dtype, tokens.dtype} != {"int64"} or not shapes_agree(places.shape, tokens.shape):
        raise DTypeError(f"expected int64 of one shape, got {places} and {tokens}")
    return places


# Gives the places back, unless one is UNKNOWN_PLACE. Inputs: the places, and their tokens.
REQUIRE_FOUND = Op(
    "require_found",
    rule=_found_rule,
    kernel=lambda y, *_: Kernel("require_found", "any", count=y.size, unknown=UNKNOWN_PLACE),
    fault=unknown_token,
)


def as_salt(salt: Any) -> Salt:
    if salt is None:
        return None
    keys = tuple(salt) if isinstance(salt, list | tuple) else (salt, salt)
    if len(keys) != 2 or not all(isinstance(key, int | np.integer) for key in keys):
        raise ArgumentError(f"salt must be a whole number or a pair of them, got {salt!r}")
    return int(keys[0]), int(keys[1])


def hash_integers(x: Any, bins: int, salt: Salt = None) -> Tensor:
    """The int64 bin of each number's decimal text."""
    return apply(HASH_INTEGERS, (as_tensor(x, "int64"),), (bins, salt))


def hash_text(texts: NDArray[Any], bins: int, salt: Salt = None) -> Tensor:
    """The int64 bin of each string's UTF-8."""
    encoded = [s if isinstance(s, bytes) else s.encode(errors="surrogatepass") for s in texts.flat]
    ends = np.cumsum(list(map(len, encoded)), dtype="int64").reshape(texts.shape)
    joined = b"".join(encoded)
    # Few lengths, and so few plans.
    padded = joined.ljust(1 << len(joined).bit_length())
    return apply(
        HASH_TEXT, (as_tensor(np.frombuffer(padded, "uint8")), as_tensor(ends)), (bins, salt)
    )
