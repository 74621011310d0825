// Elementwise functions of floats, and the fused gradients of the common activations.
// Dtypes: float32 float64
#include "support/blocks.h"
#include "support/vecmath.h"

VECTOR_BLOCK(exp, 1, vexp(x));
VECTOR_BLOCK(expm1, 1, vexpm1(x));
VECTOR_BLOCK(log, 1, vlog(x));
VECTOR_BLOCK(log1p, 1, vlog1p(x));
VECTOR_BLOCK(sqrt, 1, vsqrt(x));
VECTOR_BLOCK(rsqrt, 1, 1 / vsqrt(x));
VECTOR_BLOCK(sin, 1, vsin(x));
VECTOR_BLOCK(cos, 1, vcos(x));
VECTOR_BLOCK(tanh, 1, vtanh(x));
VECTOR_BLOCK(erf, 1, verf(x));
VECTOR_BLOCK(floor, 1, vfloor(x));
VECTOR_BLOCK(round, 1, vround(x));
VECTOR_BLOCK(sigmoid, 1, vsigmoid(x));
VECTOR_BLOCK(softplus, 1, vsoftplus(x));
VECTOR_BLOCK(gelu, 1, (x * vnormal_cdf(x)));
VECTOR_BLOCK(leaky_relu, 2, vselect(x > 0, x, x *y));

// x is the gradient of the result, and y the activation's result.
VECTOR_BLOCK(relu_gradient, 2, vselect(y > 0, x, vsplat(0)));
VECTOR_BLOCK(relu6_gradient, 2, vselect((y > 0) & (y < 6), x, vsplat(0)));
VECTOR_BLOCK(tanh_gradient, 2, (x * (1 - y * y)));
VECTOR_BLOCK(sigmoid_gradient, 2, (x * (y * (1 - y))));

INLINE vec gelu_slope(vec x) {
    vec density = vexp_bounded(x * x * (element)-0.5) * (element)0.39894228040143268;
    return vfma(x, density, vnormal_cdf(x));
}

// Here y is the activation's input.
VECTOR_BLOCK(gelu_gradient, 2, (x * gelu_slope(y)));

INLINE vec silu_slope(vec x) {
    vec gate = vsigmoid(x);
    return gate * vfma(x, 1 - gate, vsplat(1));
}

// 1 + tanh(u) is 2 sigmoid(2 u), and 2 u is x (LINEAR + CUBIC x^2).
#define LINEAR ((element)1.5957691216057308)
#define CUBIC ((element)0.07135481627260025)

INLINE vec tanh_gelu_gate(vec x) { return vsigmoid(x * (LINEAR + CUBIC * x * x)); }

INLINE vec tanh_gelu_slope(vec x) {
    vec near = vmin(vsplat(30), vmax(vsplat(-30), x)), gate = tanh_gelu_gate(near);
    return gate + gate * (1 - gate) * near * (LINEAR + 3 * CUBIC * near * near);
}

INLINE vec hard_silu_slope(vec x) {
    return vselect(x <= -3, vsplat(0), vselect(x >= 3, vsplat(1), x / 3 + (element)0.5));
}

VECTOR_BLOCK(hard_silu, 1, (x * (vmin(vsplat(6), vmax(vsplat(0), x + 3)) / 6)));
VECTOR_BLOCK(hard_silu_gradient, 2, (x * hard_silu_slope(y)));
VECTOR_BLOCK(silu, 1, (x * vsigmoid(x)));
VECTOR_BLOCK(silu_gradient, 2, (x * silu_slope(y)));
VECTOR_BLOCK(tanh_gelu, 1, (x * tanh_gelu_gate(x)));
VECTOR_BLOCK(tanh_gelu_gradient, 2, (x * tanh_gelu_slope(y)));
VECTOR_BLOCK(elu, 2, vselect(x > 0, x, (y * vexpm1(x))));

// Here y is a dropout mask. A dropped value is 0 even if it was not finite.
VECTOR_BLOCK(masked_scale, 2, vselect(y == 0, y, (x * y)));
