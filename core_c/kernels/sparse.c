// A sparse matrix, given as a list of entries in any order, times the middle axis of a dense
// [outer, length, inner]. A thread owns its rows of the result and meets their entries in order.
// Dtypes: float32 float64
#include "support/indices.h"

// Operands: the entries' values, rows and columns, the dense tensor, and [outer, rows, inner].
LK_PARAMS(sparse, int64_t outer, length, inner, rows, entries, index_bytes;);

enum { NARROW = 4 };

INLINE void add_scaled(element *to, const element *from, element factor, int64_t count) {
    if (count < NARROW) { // masked vectors cost more than they save on a pixel's channels
        for (int i = 0; i < NARROW - 1; i++)
            if (i < count) to[i] += factor * from[i];
        return;
    }
    for (int64_t i = 0, n = count; n > 0; i += LANES, n -= LANES)
        vstore_up_to(to + i, vfma(vsplat(factor), vload_up_to(from + i, n), vload_up_to(to + i, n)),
                     n);
}

static void prepare(sparse *p, lk_needs *needs) {
    double row = 0.12 * (double)p->inner;
    needs->nanoseconds =
        (double)p->outer * ((double)p->entries * (2 + row) + (double)p->rows * row);
}

static void run(const sparse *params, void *const *operands, lk_worker *worker) {
    const sparse p = *params;
    const element *values = operands[0], *dense = operands[3];
    const void *rows = operands[1], *columns = operands[2];
    element *out = operands[4];
    lk_range mine = lk_share(p.outer * p.rows, 1, worker);
    if (mine.begin == mine.end) return;
    memset(out + mine.begin * p.inner, 0,
           (size_t)((mine.end - mine.begin) * p.inner * ELEMENT_BYTES));
    for (int64_t outer = mine.begin / p.rows; outer * p.rows < mine.end; outer++) {
        for (int64_t i = 0; i < p.entries; i++) {
            int64_t row = checked_index(read_index(rows, p.index_bytes, i), p.rows, false, worker);
            int64_t column = read_index(columns, p.index_bytes, i);
            if (row < 0 || checked_index(column, p.length, false, worker) < 0) return;
            row += outer * p.rows;
            if (row >= mine.begin && row < mine.end)
                add_scaled(out + row * p.inner, dense + (outer * p.length + column) * p.inner,
                           values[i], p.inner);
        }
    }
}

LK_KERNEL(sparse_product, sparse, prepare, run);
