// Indices into the middle axis of [outer, length, inner], for gathering and scattering.
#ifndef LK_INDICES_H
#define LK_INDICES_H

#include "simd.h"

// The indices are [count]; or with `along`, [outer, count, inner], one for each element.
// With `wraps`, a negative index counts from the end.
#define INDEXING_FIELDS int64_t outer, length, inner, count, along, wraps, index_bytes

INLINE int64_t read_index(const void *indices, int64_t index_bytes, int64_t place) {
    return index_bytes == 4 ? ((const int32_t *)indices)[place] : ((const int64_t *)indices)[place];
}

// The index counted from the front, or -1 after noting that it is out of range.
INLINE int64_t checked_index(int64_t index, int64_t length, bool wraps, lk_worker *worker) {
    if (__builtin_expect((uint64_t)index < (uint64_t)length, 1)) return index;
    if (wraps && index < 0 && index >= -length) return index + length;
    lk_fail(worker, LK_OUT_OF_RANGE, index, length);
    return -1;
}

#endif
