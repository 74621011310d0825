// Macros that define and register elementwise functions from an expression in `x`, `y` and `z`.
#ifndef LK_BLOCKS_H
#define LK_BLOCKS_H

#include "simd.h"

#define BLOCK_FUNCTION(name)                                                                       \
    static void name(int64_t count, void *out, const void *a,                                      \
                     __attribute__((unused)) const void *b, __attribute__((unused)) const void *c)

// The expression is over vectors. The tail goes through it too, so it rounds as the body does.
#define VECTOR_BLOCK(label, arity, expression)                                                     \
    INLINE vec label##_of(vec x, __attribute__((unused)) vec y, __attribute__((unused)) vec z) {   \
        return expression;                                                                         \
    }                                                                                              \
    BLOCK_FUNCTION(label##_block) {                                                                \
        const element *xs = a, *ys = arity > 1 ? b : a, *zs = arity > 2 ? c : a;                   \
        element *to = out;                                                                         \
        int64_t i = 0;                                                                             \
        for (; i + LANES <= count; i += LANES)                                                     \
            vstore(to + i, label##_of(vload(xs + i), vload(ys + i), vload(zs + i)));               \
        if (i == count) return;                                                                    \
        vec x = vload_first(xs + i, count - i), y = vload_first(ys + i, count - i);                \
        vstore_first(to + i, label##_of(x, y, vload_first(zs + i, count - i)), count - i);         \
    }                                                                                              \
    LK_BLOCK(label, label##_block)

// The expression is over elements, for the compiler to vectorise where it can.
#define ELEMENT_BLOCK(label, arity, result_type, expression)                                       \
    BLOCK_FUNCTION(label##_block) {                                                                \
        const element *xs = a, *ys = arity > 1 ? b : a;                                            \
        result_type *to = out;                                                                     \
        for (int64_t i = 0; i < count; i++) {                                                      \
            element x = xs[i], y __attribute__((unused)) = ys[i];                                  \
            to[i] = (result_type)(expression);                                                     \
        }                                                                                          \
    }                                                                                              \
    LK_BLOCK(label, label##_block)

#endif
