// Elementary functions of float vectors. The float32 ones are minimax polynomials, good to a few
// units in the last place; float64 takes each lane to the C library.
#ifndef LK_VECMATH_H
#define LK_VECMATH_H

#include <float.h>

#include "simd.h"

#ifdef LK_FLOAT32
#define LIBM(name) name##f
#else
#define LIBM(name) name
#endif

#define DEFINE_BY_LANE(name, function)                                                             \
    INLINE vec name(vec x) {                                                                       \
        for (int i = 0; i < LANES; i++) x[i] = LIBM(function)(x[i]);                               \
        return x;                                                                                  \
    }

INLINE vmask vsign_bit(vec x) { return (vmask)x & (vmask)vsplat((element)-0.0); }
INLINE vec vabs(vec x) { return (vec)((vmask)x ^ vsign_bit(x)); }
// For a magnitude that is not negative.
INLINE vec vwith_sign(vec magnitude, vec x) { return (vec)((vmask)magnitude | vsign_bit(x)); }

#ifdef LK_NATIVE
INLINE vec vsqrt(vec x) { return LK_NATIVE(sqrt)(x); }
#else
DEFINE_BY_LANE(vsqrt, sqrt)
#endif

// To the nearest integer, ties to even: adding 1 / epsilon pushes the fraction out.
INLINE vec vround(vec x) {
    element whole = (element)(sizeof(element) == 4 ? 1 / FLT_EPSILON : 1 / DBL_EPSILON);
    return vselect(vabs(x) < whole, vwith_sign(vabs(x) + whole - whole, x), x);
}

INLINE vec vfloor(vec x) {
    vec nearest = vround(x);
    return vselect(nearest > x, nearest - 1, nearest);
}

#ifdef LK_FLOAT64

DEFINE_BY_LANE(vexp, exp)
DEFINE_BY_LANE(vexp_bounded, exp)
DEFINE_BY_LANE(vexpm1, expm1)
DEFINE_BY_LANE(vlog, log)
DEFINE_BY_LANE(vlog1p, log1p)
DEFINE_BY_LANE(vtanh, tanh)
DEFINE_BY_LANE(verf, erf)
DEFINE_BY_LANE(vsin, sin)
DEFINE_BY_LANE(vcos, cos)
DEFINE_BY_LANE(verfc, erfc)

INLINE vec vsigmoid(vec x) { return 1 / (1 + vexp(-x)); }
INLINE vec vnormal_cdf(vec x) { return 0.5 * verfc(x * -0.70710678118654752); }

#else

// Coefficients from the highest power down.
#define POLYNOMIAL(x, ...)                                                                         \
    horner(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

INLINE vec horner(vec x, const float *coefficients, int count) {
    vec sum = vsplat(coefficients[0]);
    UNROLLED for (int i = 1; i < count; i++) sum = vfma(sum, x, vsplat(coefficients[i]));
    return sum;
}

#define LN2_HIGH 0.693359375f
#define LN2_LOW (-2.12194440e-4f)
#define ROUNDER 12582912.0f // adding 1.5 * 2^23 leaves an integer in the low bits

#define EXP_TAIL 1.395052184e-3f, 8.368908422e-3f, 4.166620534e-2f, 1.666651868e-1f, 0.5f

// Splits x into n ln 2 + r, and returns e^r - 1.
INLINE vec exp_fraction(vec x, vec *n) {
    *n = vfma(x, vsplat(1.44269504f), vsplat(ROUNDER)) - ROUNDER;
    vec r = vfma(*n, vsplat(-LN2_LOW), vfma(*n, vsplat(-LN2_HIGH), x));
    return vfma(POLYNOMIAL(r, EXP_TAIL), r * r, r);
}

INLINE vec times_two_to(vec x, vec n) {
#ifdef __AVX512F__
    return _mm512_scalef_ps(x, n);
#else // in two halves, since 2^n alone may not be a float
    vmask whole = (vmask)(n + ROUNDER) - (vmask)vsplat(ROUNDER), half = whole >> 1;
    return x * (vec)((half + 127) * (1 << 23)) * (vec)((whole - half + 127) * (1 << 23));
#endif
}

INLINE vec vexp(vec x) {
    vec n, fraction = exp_fraction(vmin(vsplat(89), vmax(vsplat(-104), x)), &n);
    return times_two_to(fraction + 1, n);
}

// e^r 2^n, where `biased` is n + 127 + ROUNDER. The lowest n, -127, gives zero.
INLINE vec scaled_exp(vec r, vec biased) {
    return POLYNOMIAL(r, EXP_TAIL, 1.0f, 1.0f) * (vec)((vmask)biased << 23);
}

// For x up to 88, in half of vexp's instructions.
INLINE vec vexp_bounded(vec x) {
    x = vmax(vsplat(-88), x);
    vec biased = vfma(x, vsplat(1.44269504f), vsplat(ROUNDER + 127)), n = biased - (ROUNDER + 127);
    return scaled_exp(vfma(n, vsplat(-LN2_LOW), vfma(n, vsplat(-LN2_HIGH), x)), biased);
}

INLINE vec vexpm1(vec x) {
    vec n, fraction = exp_fraction(vmin(vsplat(89), vmax(vsplat(-104), x)), &n);
    return vselect(n == 0, fraction, times_two_to(fraction + 1, n) - 1);
}

// With x = m 2^e and m near 1, log m = 2 atanh((m - 1) / (m + 1)).
INLINE vec vlog(vec x) {
    vmask exponent = ((vmask)x - (vmask)vsplat(0.70710678f)) >> 23;
    vec m = (vec)((vmask)x - exponent * (1 << 23)), e = __builtin_convertvector(exponent, vec);
    vec s = (m - 1) / (m + 1), z = s * s;
    vec tail = s * z * POLYNOMIAL(z, 2.987215703e-1f, 3.997752687e-1f, 6.666677649e-1f);
    vec result = vfma(e, vsplat(LN2_HIGH), s + s + vfma(e, vsplat(LN2_LOW), tail));
    vec outside = vselect(x == 0, vsplat(-INFINITY), vselect(x < 0, vsplat(NAN), x));
    return vselect((x > 0) & (x < INFINITY), result, outside);
}

INLINE vec vlog1p(vec x) {
    vec sum = x + 1, lost = (x - (sum - 1)) / sum;
    return vlog(sum) + vselect(lost == lost, lost, vsplat(0));
}

INLINE vec vtanh(vec x) {
    vec n, size = vmin(vsplat(10), vabs(x)), fraction = exp_fraction(size + size, &n);
    vec power = times_two_to(vsplat(1), n), grown = vfma(power, fraction, power - 1);
    return vwith_sign(grown / (grown + 2), x);
}

// Below -88 the result is a denormal, which is flushed.
INLINE vec vsigmoid(vec x) { return 1 / (1 + vexp_bounded(vmin(vsplat(88), -x))); }

// erfc for x >= 0, with a small absolute error.
INLINE vec erfc_of_size(vec x) {
    vec t = vmin(vsplat(4), x);
    vec log2 =
        t * POLYNOMIAL(t, -1.928093964e-5f, 2.307583612e-4f, -8.066121236e-4f, -1.847539957e-3f,
                       2.913641677e-2f, -1.488511257e-1f, -9.183467897e-1f, -1.627912789f);
    vec biased = log2 + (ROUNDER + 127), r = (log2 - (biased - (ROUNDER + 127))) * 0.69314718f;
    return vselect(x >= 4, vsplat(0), scaled_exp(r, biased));
}

INLINE vec verf(vec x) {
    vec near = x * POLYNOMIAL(x * x, 7.889119499e-5f, -8.020841271e-4f, 5.189535339e-3f,
                              -2.685444459e-2f, 1.128360018e-1f, -3.761262714e-1f, 1.128379166f);
    return vselect(vabs(x) < 1, near, vwith_sign(1 - erfc_of_size(vabs(x)), x));
}

INLINE vec vnormal_cdf(vec x) {
    vec tail = 0.5f * erfc_of_size(vabs(x) * 0.70710678f);
    return vselect(x < 0, tail, 1 - tail);
}

// sin(x + quarter_turns * pi / 2). Taking pi / 2 in four parts keeps the reduction exact.
INLINE vec shifted_sine(vec x, int quarter_turns) {
    vec shifted = vfma(x, vsplat(0.63661977f), vsplat(ROUNDER)), n = shifted - ROUNDER;
    vec r = vfma(n, vsplat(-0x1.fb4p-12f), vfma(n, vsplat(-0x1.92p+0f), x));
    r = vfma(n, vsplat(-0x1.68c234p-39f), vfma(n, vsplat(-0x1.444p-24f), r));
    vec z = r * r;
    vec sine = vfma(r * z, POLYNOMIAL(z, -1.951352052e-4f, 8.332150971e-3f, -1.666665453e-1f), r);
    vec cosine = POLYNOMIAL(z, 2.438565518e-5f, -1.388671380e-3f, 4.166662178e-2f, -0.5f, 1.0f);
    vmask quadrant = (vmask)shifted + quarter_turns;
    vec result = vselect((quadrant & 1) == 0, sine, cosine);
    result = vselect((quadrant & 2) == 0, result, -result);
    if (vmax_lanes(vselect(x == x, vabs(x), vsplat(0))) > 8192)
        for (int i = 0; i < LANES; i++)
            if (fabsf(x[i]) > 8192) result[i] = quarter_turns ? cosf(x[i]) : sinf(x[i]);
    return result;
}

INLINE vec vsin(vec x) { return shifted_sine(x, 0); }
INLINE vec vcos(vec x) { return shifted_sine(x, 1); }

#endif

INLINE vec vsoftplus(vec x) { return vmax(vsplat(0), x) + vlog1p(vexp(-vabs(x))); }

#endif
