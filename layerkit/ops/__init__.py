"""Functions on tensors, with the names and arguments of `keras.ops`."""

from layerkit.core.dispatch import binary_operator as _binary_operator
from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.functions import FUNCTIONS as _FUNCTIONS
from layerkit.core.functions import publish_all as _publish_all
from layerkit.core.functions import register_rule as _register_rule
from layerkit.core.tensor import Tensor as _Tensor
from layerkit.ops import image as image
from layerkit.ops.casting import *
from layerkit.ops.control_flow import *
from layerkit.ops.derivatives import *
from layerkit.ops.linalg.norms import *
from layerkit.ops.linalg.solvers import *
from layerkit.ops.nn.activations import *
from layerkit.ops.nn.attention import *
from layerkit.ops.nn.convolution import *
from layerkit.ops.nn.crossentropy import *
from layerkit.ops.nn.ctc import *
from layerkit.ops.nn.folding import *
from layerkit.ops.nn.normalization import *
from layerkit.ops.nn.pooling import *
from layerkit.ops.nn.probabilities import *
from layerkit.ops.numpy import arithmetic as _arithmetic
from layerkit.ops.numpy.arithmetic import *
from layerkit.ops.numpy.contraction import *
from layerkit.ops.numpy.counting import *
from layerkit.ops.numpy.creation import *
from layerkit.ops.numpy.cumulative import *
from layerkit.ops.numpy.floats import *
from layerkit.ops.numpy.fourier import *
from layerkit.ops.numpy.gather import *
from layerkit.ops.numpy.indexing import *
from layerkit.ops.numpy.integers import *
from layerkit.ops.numpy.logic import *
from layerkit.ops.numpy.manipulation import *
from layerkit.ops.numpy.matrices import *
from layerkit.ops.numpy.matrix_product import *
from layerkit.ops.numpy.nan_reductions import *
from layerkit.ops.numpy.quantiles import *
from layerkit.ops.numpy.ranges import *
from layerkit.ops.numpy.real_numbers import *
from layerkit.ops.numpy.reductions import *
from layerkit.ops.numpy.regrouping import *
from layerkit.ops.numpy.scatter_ops import *
from layerkit.ops.numpy.shapes import *
from layerkit.ops.numpy.slicing import *
from layerkit.ops.numpy.sorting import *
from layerkit.ops.numpy.special import *
from layerkit.ops.numpy.statistics import *
from layerkit.ops.numpy.transcendental import *
from layerkit.ops.numpy.trigonometry import *
from layerkit.ops.vectorizing import *

__all__ = _exports_of(globals())
_publish_all(globals())
__all__ += ["register_rule"]
register_rule = _register_rule  # not a function on tensors, so not published


for _method, _op in {
    "__add__": _arithmetic.ADD,
    "__sub__": _arithmetic.SUBTRACT,
    "__mul__": _arithmetic.MULTIPLY,
    "__truediv__": _arithmetic.DIVIDE,
}.items():
    setattr(_Tensor, _method, _binary_operator(_op, _FUNCTIONS[_op.name]))
__getattr__ = _absent_names(__name__)
