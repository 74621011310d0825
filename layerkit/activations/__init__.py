"""Activation functions, by name or as functions."""

from layerkit.activations.functions import (
    celu as celu,
    elu as elu,
    exponential as exponential,
    gelu as gelu,
    glu as glu,
    hard_shrink as hard_shrink,
    hard_sigmoid as hard_sigmoid,
    hard_silu as hard_silu,
    hard_tanh as hard_tanh,
    leaky_relu as leaky_relu,
    linear as linear,
    log_sigmoid as log_sigmoid,
    log_softmax as log_softmax,
    mish as mish,
    relu as relu,
    relu6 as relu6,
    selu as selu,
    sigmoid as sigmoid,
    silu as silu,
    soft_shrink as soft_shrink,
    softmax as softmax,
    softplus as softplus,
    softsign as softsign,
    sparse_plus as sparse_plus,
    sparse_sigmoid as sparse_sigmoid,
    sparsemax as sparsemax,
    squareplus as squareplus,
    tanh as tanh,
    tanh_shrink as tanh_shrink,
    threshold as threshold,
)
from layerkit.activations.serialization import (
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)
from layerkit.core.exports import export as _export
from layerkit.core.family import register_family as _register_family
from layerkit.core.functions import publish_all as _publish_all

_publish_all(globals(), "activations.", skip=[get, serialize, deserialize])
swish = silu
hard_swish = hard_silu
_register_family("activations", globals())
_export(__name__)
