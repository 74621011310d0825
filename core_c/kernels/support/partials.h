// Sums that are cut into parts by shape alone, so that any team gives the same bits.
#ifndef LK_PARTIALS_H
#define LK_PARTIALS_H

#include "simd.h"

// The largest power of two up to `most`, which teams of the usual sizes share evenly, or 1.
static inline int64_t lk_parts_up_to(int64_t most) {
    int64_t parts = 1;
    while (2 * parts <= most) parts *= 2;
    return parts;
}

// This thread's share of total[i] = the sum over parts of partials[part * pitch + i].
static inline void lk_add_parts(element *total, const element *partials, int64_t parts,
                                int64_t pitch, int64_t count, const lk_worker *worker) {
    lk_range mine = lk_share(count, 16, worker);
    for (int64_t i = mine.begin; i < mine.end; i += LANES) {
        vec sum = vsplat(0);
        for (int64_t part = 0; part < parts; part++)
            sum += vload_up_to(partials + part * pitch + i, count - i);
        vstore_up_to(total + i, sum, count - i);
    }
}

// The gradients of some weights, whose last axis has `columns`, and of their bias. With several
// parts, each has its own sums in shared memory. One part goes straight to the results.
typedef struct {
    int64_t parts, size, columns;
    element *weights, *bias;
} lk_sums;

static inline int64_t lk_part_size(int64_t size, int64_t columns) {
    return lk_round_up(size + columns, 16);
}

// Some columns of one part. A thread has a run of vectors of columns, counted through all parts.
typedef struct {
    lk_range vectors_left, columns;
    int64_t part;
    element *weights, *bias;
} lk_portion;

static inline lk_portion lk_first_portion(const lk_sums *s, const lk_worker *worker) {
    return (lk_portion){.vectors_left =
                            lk_share(s->parts * lk_ceil_div(s->columns, LANES), 1, worker)};
}

static inline bool lk_next_portion(lk_portion *p, const lk_sums *s, const lk_worker *worker) {
    int64_t vectors = lk_ceil_div(s->columns, LANES),
            left = p->vectors_left.end - p->vectors_left.begin;
    if (left <= 0) return false;
    int64_t first = p->vectors_left.begin % vectors, end = lk_min(vectors, first + left);
    p->part = p->vectors_left.begin / vectors;
    p->columns = (lk_range){first * LANES, lk_min(end * LANES, s->columns)};
    p->vectors_left.begin += end - first;
    p->weights = s->parts == 1
                     ? s->weights
                     : (element *)worker->shared + p->part * lk_part_size(s->size, s->columns);
    p->bias = s->parts == 1 ? s->bias : p->weights + s->size;
    return true;
}

static inline void lk_add_portions(const lk_sums *s, lk_worker *worker) {
    if (s->parts == 1) return;
    lk_barrier(worker);
    int64_t pitch = lk_part_size(s->size, s->columns);
    lk_add_parts(s->weights, worker->shared, s->parts, pitch, s->size, worker);
    lk_add_parts(s->bias, (element *)worker->shared + s->size, s->parts, pitch, s->columns, worker);
}

#endif
