"""Which of layerkit's modules each import path of Keras and TensorFlow stands for."""

import functools
import importlib
from types import ModuleType
from typing import Any, NamedTuple

from layerkit.core.absent import lacks, way_out
from layerkit.core.naming import snake_case
from layerkit.tf.version import VERSION as TENSORFLOW_VERSION

KERAS_VERSION = "3.16.0"

# The top-level packages, with the path that each stands for and the version that it gives.
ROOTS = {
    "tensorflow": ("tensorflow", TENSORFLOW_VERSION),
    "keras": ("keras", KERAS_VERSION),
    "tf_keras": ("keras", TENSORFLOW_VERSION),
    "keras_preprocessing": ("keras.preprocessing", "1.1.2"),
}

# Paths that are other names for a namespace.
_SAME = {
    "keras.applications.mobilenetv2": "keras.applications.mobilenet_v2",
    "keras.objectives": "keras.losses",
    "keras.optimizer_v2": "keras.optimizers",
    "keras.optimizers.learning_rate_schedule": "keras.optimizers.schedules",
    "keras.trainers": "keras.engine",
    "tensorflow.compat.v1.keras": "keras",
    "tensorflow.compat.v2": "tensorflow",
    "tensorflow.initializers": "keras.initializers",
    "tensorflow.keras": "keras",
    "tensorflow.losses": "keras.losses",
    "tensorflow.metrics": "keras.metrics",
    "tensorflow.optimizers": "keras.optimizers",
    "tensorflow.python.data": "tensorflow.data",
    "tensorflow.python.framework.config": "tensorflow.config.experimental",
    "tensorflow.python.framework.errors_impl": "tensorflow.errors",
    "tensorflow.python.keras": "keras",
    "tensorflow.python.ops.nn": "tensorflow.nn",
    "tensorflow.python.ops.nn_ops": "tensorflow.nn",
    "tensorflow.python.ops.math_ops": "tensorflow.math",
    "tensorflow.python.platform.gfile": "tensorflow.io.gfile",
    "tensorflow.python.util.nest": "tensorflow.nest",
}

# The files and folders into which some release divided a namespace. Each offers all of it.
_PARTS = {
    "keras": "api src legacy _v2 _tf_keras keras",
    "keras.backend": "common config tensorflow_backend",
    "keras.engine": "base_layer input_layer input_spec functional network sequential topology "
    "training keras_tensor data_adapter data_adapters data_adapter_utils py_dataset_adapter",
    "keras.layers": "activation activations advanced_activations attention convolutional "
    "convolutional_recurrent core embeddings experimental merge merging noise normalization "
    "normalization_v2 batch_normalization_v1 pooling preprocessing recurrent recurrent_v2 "
    "image_preprocessing regularization reshaping rnn wrappers",
    "keras.mixed_precision": "experimental",
    "keras.optimizers": "experimental gradient_descent optimizer_v2",
    "keras.preprocessing.image": "utils image_data_generator affine_transformations",
    "keras.saving": "object_registration saving_api saving_lib serialization_lib",
    "keras.utils": "data_utils generic_utils image_utils io_utils layer_utils np_utils "
    "numerical_utils vis_utils",
    "tensorflow.python": "client eager framework ops platform util",
    "tensorflow.python.eager": "context",
    "tensorflow.python.client": "device_lib",
    "tensorflow.python.framework": "constant_op dtypes ops tensor_shape tensor_spec",
    "tensorflow.python.ops": "array_ops clip_ops control_flow_ops variables",
}

# The modules behind the namespaces that layerkit has under no such path of its own.
_SOURCES = {
    "keras.engine": ("layerkit.layers", "layerkit.models", "layerkit.utils", "layerkit"),
    "tensorflow.python": (),
    "tensorflow.python.client": ("layerkit.compat.tensorflow_internals",),
    "tensorflow.python.eager": ("layerkit.compat.tensorflow_internals", "layerkit.tf"),
    "tensorflow.python.framework": ("layerkit.tf",),
    "tensorflow.python.ops": ("layerkit.tf",),
    "tensorflow.python.platform": (),
    "tensorflow.python.util": (),
}

# `from keras import *` must not replace a program's own `data` or `summary`.
_ONLY_IN_LAYERKIT = (
    "compat custom_gradient data errors function profile py_function register_op summary tensor "
    "Checkpoint CheckpointManager GradientTape RaggedTensor SparseTensor Tensor Trackable"
)


def version() -> str:
    """The release of Keras that layerkit follows."""
    return KERAS_VERSION


def backend() -> str:
    """Programs choose by this which framework's tape and functions to use."""
    return "tensorflow"


_REPLACED = {"keras.version": version, "keras.backend.backend": backend}
_REPLACED["keras.config.backend"] = backend


class Namespace(NamedTuple):
    """What an import path leads to.

    Attributes:
        path: Its usual path, such as "keras.layers".
        is_internal: Whether it was reached through Keras's source tree, where a class's file is
            named after it.
    """

    path: str
    is_internal: bool = False

    @property
    def own_path(self) -> str:
        """The same path in layerkit."""
        root, dot, rest = self.path.partition(".")
        return {"keras": "layerkit", "tensorflow": "layerkit.tf"}[root] + dot + rest

    def names(self) -> list[str]:
        return list(_holders(self.path))

    def starred_names(self) -> list[str]:
        """What `import *` takes."""
        listed = [getattr(module, "__all__", dir(module)) for module in _sources(self.path)]
        left_out = _ONLY_IN_LAYERKIT.split() if self.path == "keras" else ()
        return [x for names in listed for x in names if x in self and x not in left_out]

    def __contains__(self, name: object) -> bool:
        return name in _holders(self.path)

    def value(self, name: str) -> Any:
        """The object with one of `names`."""
        return _REPLACED.get(f"{self.path}.{name}") or getattr(_holders(self.path)[name], name)

    def child(self, name: str) -> "Namespace | None":
        """The namespace of this name within this one, if there is one."""
        path = f"{self.path}.{name}"
        is_internal = self.is_internal or name in ("src", "python", "optimizer_v2")
        if path in _SAME or path in _SOURCES:
            return Namespace(_SAME.get(path, path), is_internal)
        if name in self and not (
            is_internal and path == "keras.legacy"
        ):  # which has all of Keras 2
            if isinstance(self.value(name), ModuleType):
                return Namespace(path, is_internal)
            if not is_internal:
                return None
        if name in _PARTS.get(self.path, "").split():
            return Namespace(self.path, is_internal)
        if self.is_internal and self.path.startswith("keras.") and self._has_class_in(name):
            return self
        return None

    def _has_class_in(self, file: str) -> bool:
        return any(x[0].isupper() and file in (snake_case(x), x.lower()) for x in self.names())

    def way_out(self, name: str) -> str:
        return way_out(self.own_path, name, self.names())

    def lacks(self, name: str) -> str:
        return lacks(self.own_path, name, self.names())


def find_namespace(import_path: str) -> Namespace | None:
    root, *steps = import_path.split(".")
    found = Namespace(ROOTS[root][0]) if root in ROOTS else None
    for step in steps:
        found = found.child(step) if found is not None else None
    return found


@functools.cache
def _sources(path: str) -> list[ModuleType]:
    parent, _, name = path.rpartition(".")
    if path in _SOURCES or not parent:
        return list(map(importlib.import_module, _SOURCES.get(path, [Namespace(path).own_path])))
    return [Namespace(parent).value(name)]


@functools.cache
def _holders(path: str) -> dict[str, ModuleType]:
    """Each name of a namespace, and the first of its modules that has it."""
    modules = reversed(_sources(path))
    return {name: module for module in modules for name in dir(module) if not name.startswith("_")}
