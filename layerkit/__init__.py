"""layerkit: the Keras API for CPUs, on a small C core."""

from typing import TYPE_CHECKING

from layerkit.core.custom_gradient import custom_gradient as custom_gradient
from layerkit.core.exports import export as _export
from layerkit.core.settings import configure_from_environment as _configure_from_environment
from layerkit.core.tape import GradientTape as GradientTape
from layerkit.core.tensor import Tensor as Tensor
from layerkit.core.trackable import Trackable as Trackable
from layerkit.core.variable import Variable as Variable
from layerkit.core.version import __version__ as __version__, version as version
from layerkit.loading.install import install as _install_loading
from layerkit.ops import convert_to_tensor as _convert_to_tensor

if TYPE_CHECKING:  # imported on first use
    from layerkit import (
        activations as activations,
        applications as applications,
        backend as backend,
        callbacks as callbacks,
        compat as compat,
        config as config,
        constraints as constraints,
        data as data,
        datasets as datasets,
        distillation as distillation,
        distribution as distribution,
        dtype_policies as dtype_policies,
        errors as errors,
        hub as hub,
        initializers as initializers,
        layers as layers,
        legacy as legacy,
        losses as losses,
        metrics as metrics,
        mixed_precision as mixed_precision,
        models as models,
        ops as ops,
        optimizers as optimizers,
        preprocessing as preprocessing,
        random as random,
        regularizers as regularizers,
        saving as saving,
        summary as summary,
        tree as tree,
        utils as utils,
        visualization as visualization,
        wrappers as wrappers,
    )
    from layerkit.checkpoint.checkpoint import Checkpoint as Checkpoint
    from layerkit.checkpoint.manager import CheckpointManager as CheckpointManager
    from layerkit.compat.aliases import load_ipython_extension as load_ipython_extension
    from layerkit.core.dtype_policy import (
        DTypePolicy as DTypePolicy,
        FloatDTypePolicy as FloatDTypePolicy,
    )
    from layerkit.core.symbolic import KerasTensor as KerasTensor
    from layerkit.graph.devices import device as device
    from layerkit.graph.function import function as function
    from layerkit.graph.profiler import profile as profile
    from layerkit.graph.py_function import py_function as py_function
    from layerkit.graph.user_op import register_op as register_op
    from layerkit.initializers import Initializer as Initializer
    from layerkit.layers import Input as Input, InputSpec as InputSpec, Layer as Layer
    from layerkit.layers.base.operation import Operation as Operation
    from layerkit.losses import Loss as Loss
    from layerkit.metrics import Metric as Metric
    from layerkit.models import Function as Function, Model as Model, Sequential as Sequential
    from layerkit.ops.sparse.ragged_tensor import RaggedTensor as RaggedTensor
    from layerkit.ops.sparse.sparse_tensor import SparseTensor as SparseTensor
    from layerkit.optimizers import Optimizer as Optimizer
    from layerkit.regularizers import Regularizer as Regularizer
    from layerkit.tf.scopes import name_scope as name_scope

tensor = _convert_to_tensor

_export(__name__, unlisted=["load_ipython_extension"])
_install_loading()
_configure_from_environment()
