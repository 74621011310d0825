"""What is known to be repeatable without a look inside. Whatever is not listed has to show it."""

import abc
import builtins
import collections
import contextlib
import enum
import functools
import operator
import re
import sys
import threading
import types
import weakref
from typing import Any

import numpy as np

from layerkit.core.registry import Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.native import ffi

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
IMMUTABLE = (
    *(range, types.EllipsisType, types.NotImplementedType, types.CodeType, re.Pattern, enum.Enum),
    *(np.number, np.bool_, np.character, np.dtype, np.finfo, np.iinfo, operator.itemgetter),
    *(Tensor, Spec, Op),
)
# The descriptors that only give access to an object's own state.
ACCESSORS = (
    *(types.GetSetDescriptorType, types.MemberDescriptorType),
    type(collections.namedtuple("Pair", "first").first),  # type: ignore[attr-defined]
)
# Classes written in C whose instances have no state but their items and attributes.
TRANSPARENT = frozenset(
    {
        *(object, type, abc.ABCMeta, types.SimpleNamespace, *SCALARS),
        *(tuple, frozenset, list, set, dict, collections.deque),
        *(collections.OrderedDict, collections.defaultdict, collections.Counter),
    }
)
# What layerkit's own records may hold besides.
PLUMBING = (
    *(ffi.CData, type(threading.Lock()), type(threading.RLock()), threading.local),
    *(weakref.ref, weakref.WeakSet, weakref.WeakKeyDictionary, weakref.WeakValueDictionary),
    operator.attrgetter,
)
# They reach attributes by a name that is computed, so that all attributes have to be watched.
REFLECTIVE = (getattr, hasattr, setattr, delattr, vars, dir, operator.attrgetter)
# They lead to files or to the interpreter's insides, from objects that are harmless otherwise.
UNSAFE_ATTRIBUTES = frozenset(
    {"tofile", "dump", "datetime64", "__globals__", "__closure__", "__builtins__", "f_back"}
)

_PURE_MODULES = (
    *("builtins", "math", "cmath", "operator", "itertools", "functools", "numbers", "string"),
    *("collections", "collections.abc", "bisect", "heapq", "typing"),
    *("numpy", "numpy.linalg", "numpy.fft"),
)
_IMPURE_NAMES = {
    *("open", "input", "eval", "exec", "compile", "globals", "breakpoint", "help", "exit", "quit"),
    *("methodcaller", "lru_cache", "cache", "cached_property", "partialmethod", "singledispatch"),
    *("load", "save", "savez", "savez_compressed", "loadtxt", "savetxt", "genfromtxt", "fromfile"),
    *("fromregex", "memmap", "DataSource", "datetime64", "test"),
    *("seterr", "seterrcall", "setbufsize", "set_printoptions"),
}
# These parts of layerkit keep all that they change in variables, or in attributes that are watched.
_REPEATABLE_PARTS = tuple(
    f"layerkit.{name}."
    for name in (
        *("native", "core", "ops", "random", "graph", "distribution", "activations", "losses"),
        *("initializers", "regularizers", "constraints", "metrics", "optimizers", "layers"),
        *("training", "models", "summary", "backend", "tf_ops", "tf", "compat.backend"),
        *("data.packing", "data.signature", "utils.arrays", "utils.keras_tensors"),
        *("checkpoint.built_flag", "utils.feature_space", "utils.features"),
        *("applications.pixels", "applications.scaling"),
        *("distillation", "utils.config"),
        *("hub.backbones", "hub.layers", "hub.preprocessing", "hub.samplers", "hub.tasks"),
    )
)
# Within those, these read or write files or settings.
_EFFECTFUL_PARTS = tuple(
    f"layerkit.tf.{name}."
    for name in (
        *("io", "data", "config", "test", "lookup.initializers"),
        *("train.checkpoint", "train.folders", "train.manager", "train.reader"),
    )
)
_UNWATCHED = (
    *("logging.", "absl.logging.", "warnings.", "_py_warnings."),  # may show at a recording alone
    *("importlib.", "_frozen_"),  # an import happens once
    "layerkit.graph.engines.",  # which fetch a variable's value from a device
)
_LIBRARIES = sys.stdlib_module_names | {"numpy", "cffi"}


def module_of(value: Any) -> str:
    """Where a function or a class was defined, whatever `functools.wraps` has made it say."""
    if type(value) is types.FunctionType:
        return str(value.__globals__.get("__name__"))
    return str(getattr(value, "__module__", None))


def is_own(module: str) -> bool:
    return module.partition(".")[0] == "layerkit"


def is_repeatable_module(module: str) -> bool:
    is_listed = f"{module}.".startswith(_REPEATABLE_PARTS) or module == "layerkit"
    return is_listed and not f"{module}.".startswith(_EFFECTFUL_PARTS)


def is_unwatched_module(module: str) -> bool:
    return f"{module}.".startswith(_UNWATCHED)


def is_library(module: str) -> bool:
    """Whether layerkit itself may be the one that calls this module's code."""
    return module.partition(".")[0] in _LIBRARIES or module.startswith("namedtuple_")


_pure: dict[int, Any] = {  # by id, since many of them cannot be hashed
    id(value): value
    for value in (
        *(contextlib.nullcontext, contextlib.suppress, sys.exc_info, types.SimpleNamespace),
        *(builtins.__build_class__, abc.ABC, sys.float_info, sys.version_info),
    )
}


@functools.cache
def _note_members_of(module: str) -> None:
    _pure.update(
        (id(value), value)
        for name, value in list(vars(sys.modules[module]).items())
        if name not in _IMPURE_NAMES and not name.startswith("_")
        if callable(value) or module_of(type(value)).startswith(("numpy.", "typing"))
    )


def is_pure(value: Any) -> bool:
    """Whether it is a listed function or class, which depends on its arguments alone."""
    if id(value) not in _pure:  # no value comes from a module that is yet to be imported
        for module in filter(sys.modules.__contains__, _PURE_MODULES):
            _note_members_of(module)
    return id(value) in _pure or type(value) is np.ufunc


def only_prints(value: Any) -> bool:
    """Whether it is a standard stream, or a function, class or object for logging and warnings."""
    if value is sys.stdout or value is sys.stderr:
        return True
    is_definition = isinstance(value, type | types.FunctionType | types.BuiltinFunctionType)
    module = module_of(value if is_definition else type(value))
    return module in ("logging", "absl.logging", "warnings", "_warnings", "_py_warnings")
