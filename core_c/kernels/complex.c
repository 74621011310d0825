// Elementwise functions of complex numbers, each a pair of float32.
// Dtypes: complex64
#include <complex.h>

#include "kernel.h"

typedef float complex element;

#define COMPLEX_BLOCK(label, arity, result_type, expression)                                       \
    static void label##_block(int64_t count, void *out, const void *a, const void *b,              \
                              __attribute__((unused)) const void *c) {                             \
        const element *xs = a, *ys = arity > 1 ? b : a;                                            \
        for (int64_t i = 0; i < count; i++) {                                                      \
            element x = xs[i], y __attribute__((unused)) = ys[i];                                  \
            ((result_type *)out)[i] = (result_type)(expression);                                   \
        }                                                                                          \
    }                                                                                              \
    LK_BLOCK(label, label##_block)

// C's own product calls a library to recover infinities, which keeps it from being vectorised.
static inline element product(element x, element y) {
    return __builtin_complex(crealf(x) * crealf(y) - cimagf(x) * cimagf(y),
                             crealf(x) * cimagf(y) + cimagf(x) * crealf(y));
}

COMPLEX_BLOCK(add, 2, element, x + y);
COMPLEX_BLOCK(subtract, 2, element, x - y);
COMPLEX_BLOCK(multiply, 2, element, product(x, y));
COMPLEX_BLOCK(divide, 2, element, x / y);
COMPLEX_BLOCK(divide_no_nan, 2, element, y == 0 ? 0 : x / y);
COMPLEX_BLOCK(negative, 1, element, -x);
COMPLEX_BLOCK(square, 1, element, product(x, x));
COMPLEX_BLOCK(conjugate, 1, element, conjf(x));
COMPLEX_BLOCK(exp, 1, element, cexpf(x));
COMPLEX_BLOCK(log, 1, element, clogf(x));
COMPLEX_BLOCK(sqrt, 1, element, csqrtf(x));
COMPLEX_BLOCK(sin, 1, element, csinf(x));
COMPLEX_BLOCK(cos, 1, element, ccosf(x));
COMPLEX_BLOCK(real, 1, float, crealf(x));
COMPLEX_BLOCK(imag, 1, float, cimagf(x));
COMPLEX_BLOCK(equal, 2, uint8_t, x == y);
COMPLEX_BLOCK(not_equal, 2, uint8_t, x != y);
COMPLEX_BLOCK(to_bool, 1, uint8_t, x != 0);

// In float64 the squares can neither overflow nor vanish.
static inline double squared(float x) { return (double)x * (double)x; }
COMPLEX_BLOCK(magnitude, 1, float, __builtin_sqrt(squared(crealf(x)) + squared(cimagf(x))));

static void where_block(int64_t count, void *out, const void *a, const void *b, const void *c) {
    const uint8_t *condition = a;
    const element *yes = b, *no = c;
    for (int64_t i = 0; i < count; i++) ((element *)out)[i] = condition[i] ? yes[i] : no[i];
}
LK_BLOCK(where, where_block);
