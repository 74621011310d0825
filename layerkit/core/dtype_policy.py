"""Keras's dtype policies. What they would compute in half precision is computed in float32."""

import re
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from layerkit.core import dtypes
from layerkit.core.errors import ArgumentError, DTypeError, UnsupportedError
from layerkit.core.serialization import Configurable, deserialize

# The dtypes in which Keras computes and keeps weights under each policy for half precision.
HALF_POLICIES = {
    "mixed_float16": ("float16", "float32"),
    "mixed_bfloat16": ("bfloat16", "float32"),
    "float16": ("float16", "float16"),
    "bfloat16": ("bfloat16", "bfloat16"),
}


class DTypePolicy(Configurable):
    """Which dtypes a layer is asked to compute in and to keep its weights in.

    A policy has Keras's `name`, `compute_dtype` and `variable_dtype`, and is saved with its layer.
    But a CPU gains nothing from half precision, so under such a policy a layer computes and keeps
    its weights in float32, and its own `dtype` and `compute_dtype` say "float32".

    Args:
        name: A dtype, such as "float32" or "float64"; or "mixed_float16", "mixed_bfloat16",
            "float16" or "bfloat16". By default the global policy's.
    """

    quantization_mode = None

    def __init__(self, name: str | None = None) -> None:
        if not isinstance(name, str | None):
            raise DTypeError(f"a dtype policy's name is a string, got {name!r:.60}")
        self._lk_name = _checked_name(global_policy().name if name is None else name)

    @property
    def name(self) -> str:
        """The name, such as "mixed_float16"."""
        return self._lk_name

    @property
    def compute_dtype(self) -> str:
        """The dtype that is asked for in the arithmetic."""
        return HALF_POLICIES.get(self._lk_name, (self._lk_name,))[0]

    @property
    def variable_dtype(self) -> str:
        """The dtype that is asked for in the weights."""
        return HALF_POLICIES.get(self._lk_name, (self._lk_name,))[-1]

    def _lk_dtype(self, path: str | None = None) -> str:
        """The dtype that the layer at this path really has."""
        return "float32" if self._lk_name in HALF_POLICIES else self._lk_name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DTypePolicy) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f'<DTypePolicy "{self.name}">'


class FloatDTypePolicy(DTypePolicy):
    """The name that DTypePolicy had in early releases of Keras 3.

    Args:
        name: As in DTypePolicy.
    """


class DTypePolicyMap(DTypePolicy, MutableMapping[str, DTypePolicy]):
    """Policies by layers' paths. A layer that has it as its `dtype` takes one as it is built.

    Args:
        default_policy: For the paths that no key matches. By default the global policy.
        policy_map: Policies or their names by key: a path, or a regular expression for all of one.
    """

    _lk_family = "dtype_policies"
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(
        self, default_policy: Any = None, policy_map: Mapping[str, Any] | None = None
    ) -> None:
        if isinstance(default_policy, DTypePolicyMap):
            raise ArgumentError("the default_policy cannot itself be a DTypePolicyMap")
        if not isinstance(policy_map, Mapping | None):
            raise DTypeError(f"policy_map must be a dict, got {policy_map!r:.60}")
        self.default_policy = get(default_policy)
        super().__init__(self.default_policy.name)
        self.policy_map: dict[str, DTypePolicy] = {}
        self.update(policy_map or {})

    @property
    def name(self) -> str:
        return f"map_{self._lk_name}"

    def _lk_dtype(self, path: str | None = None) -> str:
        return (self.default_policy if path is None else self[path])._lk_dtype()

    def __getitem__(self, key: str) -> DTypePolicy:
        if key in self.policy_map:
            return self.policy_map[key]
        matches = [pattern for pattern in self.policy_map if re.fullmatch(pattern, key)]
        if len(matches) > 1:
            raise ArgumentError(f"the path {key!r} matches more than one key: {matches}")
        return self.policy_map[matches[0]] if matches else self.default_policy

    def __setitem__(self, key: str, policy: Any) -> None:
        if key in self.policy_map:
            raise ArgumentError(f"{key!r} already has a policy: delete that first")
        self.policy_map[key] = get(policy)

    def __delitem__(self, key: str) -> None:
        del self.policy_map[key]

    def __contains__(self, key: object) -> bool:
        return key in self.policy_map

    def __iter__(self) -> Iterator[str]:
        return iter(self.policy_map)

    def __len__(self) -> int:
        return len(self.policy_map)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<DTypePolicyMap default_policy={self.default_policy}, {self.policy_map}>"


def _checked_name(name: str) -> str:
    if name in HALF_POLICIES:
        return str(name)
    if "_from_" in name:
        raise UnsupportedError(f"layerkit does not run quantized layers ({name})")
    try:
        return dtypes.standardize_dtype(name)
    except DTypeError:
        known = ", ".join((*dtypes.ITEM_BYTES, *HALF_POLICIES))
        raise _UnknownPolicyError(f"dtype must be one of {known}; got {name!r}") from None


class _UnknownPolicyError(DTypeError, ValueError):
    """Keras raises a ValueError here."""


def get(identifier: Any) -> DTypePolicy:
    """The policy that something stands for.

    Args:
        identifier: A policy, its name, its config, a dtype, or None for the global policy.
    """
    if identifier is None:
        return global_policy()
    if isinstance(identifier, dict):
        identifier = deserialize(identifier, "dtype_policies")
    if isinstance(identifier, DTypePolicy):
        return identifier
    if isinstance(identifier, str):
        return DTypePolicy(identifier)
    name = dtypes.name_of_half(identifier)
    return DTypePolicy(name or dtypes.standardize_dtype(identifier))


_chosen = DTypePolicy("float32")


def global_policy() -> DTypePolicy:
    """The policy of the layers that are made from now on with no `dtype`."""
    return _chosen if _chosen._lk_dtype() == dtypes.floatx() else DTypePolicy(dtypes.floatx())


def set_global_policy(policy: DTypePolicy | str | None) -> None:
    """Sets the policy of the layers that are made from now on with no `dtype`, and so floatx.

    The arithmetic of a policy for half precision is in float32. While such a policy is set,
    "float16" and "bfloat16" mean float32 wherever a dtype is given, as in `ops.cast`.

    Args:
        policy: A policy for floats or its name, such as "mixed_float16". None is "float32".
    """
    global _chosen
    policy = get(policy or "float32")
    dtypes.set_floatx(policy._lk_dtype())
    dtypes.widen_halves(policy.compute_dtype not in dtypes.FLOATS)
    _chosen = policy
