// A pixel of up to four channels, in one short vector.
#ifndef LK_PIXELS_H
#define LK_PIXELS_H

#include "simd.h"

enum { QUAD = 4 };
typedef element quad __attribute__((vector_size(QUAD * sizeof(element))));

// Macros, because a function that takes four doubles at once has no stable ABI without AVX.
#define QUAD_AT(from) (*(const unaligned_quad *)(from))
#define STORE_QUAD(to, pixel) (*(unaligned_quad *)(to) = (pixel))
typedef quad unaligned_quad __attribute__((aligned(sizeof(element)), may_alias));

// How many of `count` adjacent pixels may be read or written as whole quads. The lanes past a
// pixel's channels then fall on later pixels, so writes must go from first to last.
static inline int64_t whole_quads(int64_t count, int64_t channels) {
    return channels > QUAD ? 0 : lk_max(count - lk_ceil_div(QUAD, channels) + 1, 0);
}

#endif
