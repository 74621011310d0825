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

#endif
