// Elementwise functions of floats that are rarely hot, and that other ops cannot give accurately.
// Dtypes: float32 float64
#include "support/blocks.h"
#include "support/vecmath.h"

#ifdef LK_FLOAT32

// Finds the angle in the first octant, as a turn from 0 or from pi / 4, and then unfolds it.
INLINE vec angle_of(vec up, vec across) {
    vec high = vmax_or_nan(vabs(up), vabs(across)), low = vmin_or_nan(vabs(up), vabs(across));
    vec ratio = vselect(high == 0, high, vselect(low == high, vsplat(1), low / high));
    vmask far = ratio > 0.41421356f;
    vec t = vselect(far, (ratio - 1) / (ratio + 1), ratio), z = t * t;
    vec tail =
        POLYNOMIAL(z, 8.05374449538e-2f, -1.38776856032e-1f, 1.99777106478e-1f, -3.33329491539e-1f);
    vec angle = vfma(t * z, tail, t) + vselect(far, vsplat(0.78539816f), vsplat(0));
    angle = vselect(vabs(up) > vabs(across), 1.57079633f - angle, angle);
    return vwith_sign(vselect(vsign_bit(across) != 0, 3.14159265f - angle, angle), up);
}

VECTOR_BLOCK(arctan2, 2, angle_of(x, y));

#else

ELEMENT_BLOCK(arctan2, 2, element, atan2(x, y));

#endif

// Winitzki's approximation, then Halley's method.
static double inverse_erf(double y) {
    double size = fabs(y);
    if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
    double logarithm = log1p(-size) + log1p(size), middle = 4.330746750799873 + logarithm / 2;
    double x = size < 0.1 ? size : sqrt(sqrt(middle * middle - logarithm / 0.147) - middle);
    for (int i = 0; i < 3; i++) {
        double miss = size < 0.5 ? erf(x) - size : (1 - size) - erfc(x);
        x -= miss / (1.1283791670955126 * exp(-x * x) + x * miss);
    }
    return copysign(x, y);
}

ELEMENT_BLOCK(erfinv, 1, element, inverse_erf(x));
ELEMENT_BLOCK(erfc, 1, element, LIBM(erfc)(x));
ELEMENT_BLOCK(arcsinh, 1, element, LIBM(asinh)(x));
ELEMENT_BLOCK(cbrt, 1, element, LIBM(cbrt)(x));
ELEMENT_BLOCK(log2, 1, element, LIBM(log2)(x));
ELEMENT_BLOCK(log10, 1, element, LIBM(log10)(x));
ELEMENT_BLOCK(hypot, 2, element, LIBM(hypot)(x, y));
ELEMENT_BLOCK(nextafter, 2, element, LIBM(nextafter)(x, y));
