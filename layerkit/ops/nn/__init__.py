"""The names of `keras.ops.nn`. Any other name of `layerkit.ops` works here too."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:
    from layerkit.ops import (
        fold as fold,
        moments as moments,
        normalize as normalize,
        psnr as psnr,
        unfold as unfold,
    )
    from layerkit.ops.nn.activations import (
        celu as celu,
        elu as elu,
        gelu as gelu,
        glu as glu,
        hard_shrink as hard_shrink,
        hard_sigmoid as hard_sigmoid,
        hard_silu as hard_silu,
        hard_swish as hard_swish,
        hard_tanh as hard_tanh,
        leaky_relu as leaky_relu,
        log_sigmoid as log_sigmoid,
        relu as relu,
        relu6 as relu6,
        selu as selu,
        sigmoid as sigmoid,
        silu as silu,
        soft_shrink as soft_shrink,
        softplus as softplus,
        softsign as softsign,
        sparse_plus as sparse_plus,
        sparse_sigmoid as sparse_sigmoid,
        squareplus as squareplus,
        swish as swish,
        tanh_shrink as tanh_shrink,
        threshold as threshold,
    )
    from layerkit.ops.nn.attention import dot_product_attention as dot_product_attention
    from layerkit.ops.nn.convolution import (
        conv as conv,
        conv_transpose as conv_transpose,
        depthwise_conv as depthwise_conv,
        separable_conv as separable_conv,
    )
    from layerkit.ops.nn.crossentropy import (
        binary_crossentropy as binary_crossentropy,
        categorical_crossentropy as categorical_crossentropy,
        sparse_categorical_crossentropy as sparse_categorical_crossentropy,
    )
    from layerkit.ops.nn.ctc import ctc_decode as ctc_decode, ctc_loss as ctc_loss
    from layerkit.ops.nn.encoding import multi_hot as multi_hot, one_hot as one_hot
    from layerkit.ops.nn.log_sums import (
        logaddexp as logaddexp,
        logaddexp2 as logaddexp2,
        logsumexp as logsumexp,
    )
    from layerkit.ops.nn.normalization import (
        batch_normalization as batch_normalization,
        layer_normalization as layer_normalization,
        rms_normalization as rms_normalization,
    )
    from layerkit.ops.nn.pixel_shuffle import (
        depth_to_space as depth_to_space,
        space_to_depth as space_to_depth,
    )
    from layerkit.ops.nn.pooling import (
        adaptive_average_pool as adaptive_average_pool,
        adaptive_max_pool as adaptive_max_pool,
        average_pool as average_pool,
        max_pool as max_pool,
    )
    from layerkit.ops.nn.softmaxes import (
        log_softmax as log_softmax,
        softmax as softmax,
        sparsemax as sparsemax,
    )

_export(__name__, same_as="layerkit.ops")
