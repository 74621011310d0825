"""TensorFlow's dtypes, and conversions between them."""

from layerkit.core.dtype_objects import DType as DType
from layerkit.core.exports import export as _export
from layerkit.tf_ops.conversion import (
    as_dtype as as_dtype,
    cast as cast,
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
    string as string,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from layerkit.tf_ops.math.elementwise import complex as complex

_export(__name__)
