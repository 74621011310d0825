"""TensorFlow's names for the dtypes."""

from layerkit.core.dtype_objects import DType

bool = DType("bool")
string = DType("string")
int8 = DType("int8")
int16 = DType("int16")
int32 = DType("int32")
int64 = DType("int64")
uint8 = DType("uint8")
float32 = DType("float32")
float64 = double = DType("float64")
complex64 = DType("complex64")

# A program may compare with these. Making a tensor of one is refused.
uint16 = DType("uint16")
uint32 = DType("uint32")
uint64 = DType("uint64")
float16 = half = DType("float16")
bfloat16 = DType("bfloat16")
complex128 = DType("complex128")

newaxis = None
