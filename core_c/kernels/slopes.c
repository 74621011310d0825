// Steps of the chain rule that give 0 for a value which nothing used, whatever its slope.
// Dtypes: float32 float64
#include "support/blocks.h"

// y is a weight, or the gradient of a result whose slope is x.
VECTOR_BLOCK(weigh, 2, vselect(y == 0, vsplat(0), (x * y)));
// x is a gradient that was worked out from y, the gradient of the result.
VECTOR_BLOCK(drop_unused, 2, vselect((vmask)(y == 0) & (vmask)(x != x), vsplat(0), x));
