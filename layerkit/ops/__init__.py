"""Functions on tensors, with the names and arguments of `keras.ops`."""

import sys as _sys

from layerkit.core.dispatch import binary_operator as _binary_operator
from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.functions import FUNCTIONS as _FUNCTIONS
from layerkit.core.functions import publish_all as _publish_all
from layerkit.core.functions import register_rule as _register_rule
from layerkit.core.tensor import Tensor as _Tensor
from layerkit.ops import arithmetic as _arithmetic
from layerkit.ops import image as image
from layerkit.ops.activations import *
from layerkit.ops.algebra import *
from layerkit.ops.arithmetic import *
from layerkit.ops.arranging import *
from layerkit.ops.attention import *
from layerkit.ops.casting import *
from layerkit.ops.contraction import *
from layerkit.ops.control_flow import *
from layerkit.ops.convolution import *
from layerkit.ops.counting import *
from layerkit.ops.creation import *
from layerkit.ops.crossentropy import *
from layerkit.ops.ctc import *
from layerkit.ops.cumulative import *
from layerkit.ops.derivatives import *
from layerkit.ops.floats import *
from layerkit.ops.folding import *
from layerkit.ops.fourier import *
from layerkit.ops.gathering import *
from layerkit.ops.indexing import *
from layerkit.ops.integers import *
from layerkit.ops.logic import *
from layerkit.ops.matrices import *
from layerkit.ops.nan_reductions import *
from layerkit.ops.normalization import *
from layerkit.ops.norms import *
from layerkit.ops.pooling import *
from layerkit.ops.probabilities import *
from layerkit.ops.products import *
from layerkit.ops.quantiles import *
from layerkit.ops.ranges import *
from layerkit.ops.real_numbers import *
from layerkit.ops.reductions import *
from layerkit.ops.regrouping import *
from layerkit.ops.scattering import *
from layerkit.ops.shaping import *
from layerkit.ops.slicing import *
from layerkit.ops.sorting import *
from layerkit.ops.special import *
from layerkit.ops.statistics import *
from layerkit.ops.transcendental import *
from layerkit.ops.trigonometry import *
from layerkit.ops.vectorizing import *

__all__ = _exports_of(globals())
_publish_all(globals())
__all__ += ["register_rule"]
register_rule = _register_rule  # not a function on tensors, so not published

# Keras also files its ops under these names.
linalg = nn = numpy = _sys.modules[__name__]
_sys.modules.update({f"{__name__}.{_name}": nn for _name in ("linalg", "nn", "numpy")})

for _method, _op in {
    "__add__": _arithmetic.ADD,
    "__sub__": _arithmetic.SUBTRACT,
    "__mul__": _arithmetic.MULTIPLY,
    "__truediv__": _arithmetic.DIVIDE,
}.items():
    setattr(_Tensor, _method, _binary_operator(_op, _FUNCTIONS[_op.name]))
__getattr__ = _absent_names(__name__)
