"""TensorFlow 2's names, as a thin layer over layerkit: `import layerkit.tf as tf`."""

from typing import TYPE_CHECKING

import layerkit as keras  # noqa: F401
from layerkit.core.exports import export as _export
from layerkit.core.tape import GradientTape as GradientTape
from layerkit.core.tensor import Tensor as Tensor
from layerkit.tf.version import VERSION as _VERSION

if TYPE_CHECKING:  # imported on first use
    # Types, shapes, arrays and mathematics.
    from layerkit.core.dtype_objects import DType as DType
    from layerkit.core.tensor_shape import TensorShape as TensorShape
    from layerkit.tf import dtypes as dtypes
    from layerkit.tf_ops.conversion import (
        as_dtype as as_dtype,
        bitcast as bitcast,
        cast as cast,
        constant as constant,
        convert_to_tensor as convert_to_tensor,
        is_tensor as is_tensor,
        saturate_cast as saturate_cast,
    )
    from layerkit.tf_ops.dtypes import (
        bfloat16 as bfloat16,
        bool as bool,
        complex64 as complex64,
        complex128 as complex128,
        double as double,
        float16 as float16,
        float32 as float32,
        float64 as float64,
        half as half,
        int8 as int8,
        int16 as int16,
        int32 as int32,
        int64 as int64,
        newaxis as newaxis,
        string as string,
        uint8 as uint8,
        uint16 as uint16,
        uint32 as uint32,
        uint64 as uint64,
    )

    # isort: split
    # Strings, files, images and data.
    from layerkit.data.signature import (
        RaggedTensorSpec as RaggedTensorSpec,
        SparseTensorSpec as SparseTensorSpec,
    )
    from layerkit.ops.sparse.ragged_tensor import RaggedTensor as RaggedTensor
    from layerkit.ops.sparse.sparse_tensor import SparseTensor as SparseTensor
    from layerkit.tf import (
        audio as audio,
        data as data,
        image as image,
        io as io,
        lookup as lookup,
        ragged as ragged,
        sparse as sparse,
        strings as strings,
    )
    from layerkit.tf_ops.strings.numbers import as_string as as_string

    # isort: split

    # Variables, functions, control flow and the runtime.
    from layerkit import (
        initializers as initializers,
        losses as losses,
        metrics as metrics,
        optimizers as optimizers,
    )
    from layerkit.core.custom_gradient import custom_gradient as custom_gradient
    from layerkit.tf import compat as compat, version as version

__version__ = _VERSION

_export(__name__)
