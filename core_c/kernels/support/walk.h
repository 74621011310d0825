// Walks a strided array in row-major order, one run of its last axis at a time.
#ifndef LK_WALK_H
#define LK_WALK_H

#include "kernel.h"

typedef struct {
    int64_t rank;
    const int64_t *shape, *strides;
    int64_t index[LK_MAX_RANK];
    int64_t offset; // in elements
} lk_walk;

// Starts at the element numbered `position`. The array has at least one axis and is not empty.
static inline void lk_walk_start(lk_walk *walk, int64_t rank, const int64_t *shape,
                                 const int64_t *strides, int64_t position) {
    *walk = (lk_walk){.rank = rank, .shape = shape, .strides = strides};
    for (int64_t axis = rank - 1; axis >= 0 && position; axis--) {
        walk->index[axis] = position % shape[axis];
        walk->offset += walk->index[axis] * strides[axis];
        position /= shape[axis];
    }
}

static inline int64_t lk_walk_run(const lk_walk *walk) {
    return walk->shape[walk->rank - 1] - walk->index[walk->rank - 1];
}

// Moves on by at most `lk_walk_run` elements.
static inline void lk_walk_advance(lk_walk *walk, int64_t count) {
    for (int64_t axis = walk->rank - 1; axis >= 0; axis--, count = 1) {
        walk->offset += count * walk->strides[axis];
        if ((walk->index[axis] += count) < walk->shape[axis]) return;
        walk->offset -= walk->shape[axis] * walk->strides[axis];
        walk->index[axis] = 0;
    }
}

#endif
