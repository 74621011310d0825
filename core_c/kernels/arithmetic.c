// Elementwise arithmetic, comparisons and casts.
// Dtypes: float32 float64 int8 int16 int32 int64 uint8
#include "support/blocks.h"

#if LK_IS_FLOAT
#include "support/vecmath.h"
#endif

VECTOR_BLOCK(add, 2, x + y);
VECTOR_BLOCK(subtract, 2, x - y);
VECTOR_BLOCK(multiply, 2, (x * y));
VECTOR_BLOCK(maximum, 2, vmax_or_nan(x, y));
VECTOR_BLOCK(minimum, 2, vmin_or_nan(x, y));
VECTOR_BLOCK(negative, 1, -x);
VECTOR_BLOCK(square, 1, (x * x));
VECTOR_BLOCK(relu, 1, vmax(vsplat(0), x));
VECTOR_BLOCK(relu6, 1, vmin(vsplat(6), vmax(vsplat(0), x)));
VECTOR_BLOCK(sign, 1, vselect(x > 0, vsplat(1), vselect(x < vsplat(0), -vsplat(1), x)));

ELEMENT_BLOCK(equal, 2, uint8_t, x == y);
ELEMENT_BLOCK(not_equal, 2, uint8_t, x != y);
ELEMENT_BLOCK(less, 2, uint8_t, x < y);
ELEMENT_BLOCK(less_equal, 2, uint8_t, x <= y);

BLOCK_FUNCTION(where_block) {
    const uint8_t *condition = a;
    const element *yes = b, *no = c;
    element *to = out;
    for (int64_t i = 0; i < count; i++) {
        element x = yes[i], y = no[i];
        to[i] = condition[i] ? x : y;
    }
}
LK_BLOCK(where, where_block);

ELEMENT_BLOCK(to_float32, 1, float, x);
ELEMENT_BLOCK(to_float64, 1, double, x);
ELEMENT_BLOCK(to_bool, 1, uint8_t, x != 0);
ELEMENT_BLOCK(to_complex64, 1, float _Complex, (float)x);

#ifdef LK_FLOAT32
ELEMENT_BLOCK(complex, 2, float _Complex, __builtin_complex(x, y));
#endif

#if LK_IS_FLOAT

// A float that does not fit an integer type gives its nearest end, and NaN gives zero.
#define SATURATED(type, low, high)                                                                 \
    (x >= (element)(high) ? (high) : x > (element)(low) ? (type)x : x == x ? (low) : 0)

ELEMENT_BLOCK(to_int8, 1, int8_t, SATURATED(int8_t, INT8_MIN, INT8_MAX));
ELEMENT_BLOCK(to_int16, 1, int16_t, SATURATED(int16_t, INT16_MIN, INT16_MAX));
ELEMENT_BLOCK(to_int32, 1, int32_t, SATURATED(int32_t, INT32_MIN, INT32_MAX));
ELEMENT_BLOCK(to_int64, 1, int64_t, SATURATED(int64_t, INT64_MIN, INT64_MAX));
ELEMENT_BLOCK(to_uint8, 1, uint8_t, SATURATED(uint8_t, 0, UINT8_MAX));

static inline element floored_remainder(element x, element y) {
    element rest = LIBM(fmod)(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static inline element floored_quotient(element x, element y) {
    if (y == 0) return x / y;
    element rest = LIBM(fmod)(x, y);
    return LIBM(rint)((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
}

VECTOR_BLOCK(absolute, 1, vabs(x));
VECTOR_BLOCK(copysign, 2, vwith_sign(vabs(x), y));
VECTOR_BLOCK(divide, 2, x / y);
VECTOR_BLOCK(divide_no_nan, 2, vselect(y == 0, vsplat(0), x / y));
ELEMENT_BLOCK(power, 2, element, LIBM(pow)(x, y));

#else

ELEMENT_BLOCK(to_int8, 1, int8_t, x);
ELEMENT_BLOCK(to_int16, 1, int16_t, x);
ELEMENT_BLOCK(to_int32, 1, int32_t, x);
ELEMENT_BLOCK(to_int64, 1, int64_t, x);
ELEMENT_BLOCK(to_uint8, 1, uint8_t, x);

// Dividing by zero gives zero, as in NumPy. It and dividing the lowest value by -1 would trap.
static inline int64_t floored_quotient(int64_t x, int64_t y) {
    if (y == 0 || y == -1) return x * y;
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

static inline int64_t floored_remainder(int64_t x, int64_t y) {
    return y == 0 ? 0 : x - floored_quotient(x, y) * y;
}

// A negative exponent gives the true power, rounded toward zero.
static inline int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
    int64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) result *= base;
    return result;
}

static inline int64_t greatest_divisor(int64_t x, int64_t y) {
    uint64_t a = (uint64_t)(x < 0 ? -x : x), b = (uint64_t)(y < 0 ? -y : y);
    for (uint64_t rest; b; a = b, b = rest) rest = a % b;
    return (int64_t)a;
}

// A shift by a negative count, or by all the bits or more, moves every bit out.
static inline bool shifts_out(int64_t count) { return count < 0 || count >= 8 * ELEMENT_BYTES; }

ELEMENT_BLOCK(left_shift, 2, element, shifts_out(y) ? 0 : (uint64_t)x << y);
ELEMENT_BLOCK(right_shift, 2, element, (int64_t)x >> (shifts_out(y) ? 63 : y));
ELEMENT_BLOCK(gcd, 2, element, greatest_divisor(x, y));
VECTOR_BLOCK(absolute, 1, vselect(x < vsplat(0), -x, x));
VECTOR_BLOCK(bitwise_and, 2, (x & y));
VECTOR_BLOCK(bitwise_or, 2, x | y);
VECTOR_BLOCK(bitwise_xor, 2, x ^ y);
ELEMENT_BLOCK(power, 2, element, integer_power(x, y));

#endif

ELEMENT_BLOCK(floor_divide, 2, element, floored_quotient(x, y));
ELEMENT_BLOCK(mod, 2, element, floored_remainder(x, y));
