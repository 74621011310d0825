// Combining updates into a tensor by index, and running sums. A thread owns its rows of the output
// and meets their updates in order, so the result is the same for any team.
// Dtypes: float32 float64 int8 int16 int32 int64 uint8
#include "support/indices.h"

// Operands: the updates [outer, count, inner], their indices, the first values if `has_base` (or
// else zeros), and the output. `combine` is an elementwise function, or 0 to overwrite.
LK_PARAMS(scattering, INDEXING_FIELDS, has_base, adds, combine;);

INLINE void combine_run(const scattering *p, element *to, const element *from, int64_t count) {
    if (p->adds && count == 1) {
        *to += *from;
    } else if (p->adds) {
        for (int64_t i = 0, n = count; n > 0; i += LANES, n -= LANES)
            vstore_up_to(to + i, vload_up_to(to + i, n) + vload_up_to(from + i, n), n);
    } else if (p->combine) {
        ((lk_block)(intptr_t)p->combine)(count, to, to, from, NULL);
    } else {
        memcpy(to, from, (size_t)(count * ELEMENT_BYTES));
    }
}

static void prepare_scatter(scattering *p, lk_needs *needs) {
    double per_element = p->along ? 1 : 0.15;
    needs->nanoseconds =
        (double)(p->outer * p->inner) * (0.1 * (double)p->length + per_element * (double)p->count);
}

static void run_scatter(const scattering *params, void *const *operands, lk_worker *worker) {
    const scattering p = *params;
    const element *updates = operands[0], *base = operands[2];
    element *out = operands[2 + p.has_base];
    lk_range mine = lk_share(p.outer * p.length, 1, worker);
    if (mine.begin == mine.end) return;
    size_t bytes = (size_t)((mine.end - mine.begin) * p.inner * ELEMENT_BYTES);
    if (p.has_base)
        memcpy(out + mine.begin * p.inner, base + mine.begin * p.inner, bytes);
    else
        memset(out + mine.begin * p.inner, 0, bytes);

    int64_t pieces = p.along ? p.inner : 1, piece = p.inner / pieces;
    for (int64_t outer = mine.begin / p.length; outer * p.length < mine.end; outer++) {
        for (int64_t place = 0; place < p.count; place++) {
            for (int64_t j = 0, at = (outer * p.count + place) * p.inner; j < pieces; j++, at++) {
                int64_t index = read_index(operands[1], p.index_bytes, p.along ? at : place);
                if ((index = checked_index(index, p.length, p.wraps, worker)) < 0) return;
                int64_t row = outer * p.length + index;
                if (row >= mine.begin && row < mine.end)
                    combine_run(&p, out + row * p.inner + j, updates + at, piece);
            }
        }
    }
}

LK_KERNEL(scatter, scattering, prepare_scatter, run_scatter);

// Running sums along the middle axis of [outer, length, inner], from either end.
LK_PARAMS(running, int64_t outer, length, inner, reverse;);

enum { BAND = 256 };

static void prepare_cumsum(running *p, lk_needs *needs) {
    needs->nanoseconds = (double)(p->outer * p->length) * (1 + 0.15 * (double)p->inner);
}

static void run_cumsum(const running *p, void *const *operands, lk_worker *worker) {
    int64_t bands = lk_ceil_div(p->inner, BAND), step = p->reverse ? -p->inner : p->inner;
    lk_range mine = lk_share(p->outer * bands, 1, worker);
    for (int64_t unit = mine.begin; unit < mine.end; unit++) {
        int64_t column = unit % bands * BAND, width = lk_min(BAND, p->inner - column);
        int64_t at = (unit / bands * p->length + (p->length - 1) * p->reverse) * p->inner + column;
        const element *x = (const element *)operands[0] + at;
        element *y = (element *)operands[1] + at;
        // Floats are summed as float64, so that a long sum does not drift.
        __typeof__(__builtin_choose_expr(LK_IS_FLOAT, 0.0, x[0] + 0)) totals[BAND], total = 0;
        if (width == 1) {
            for (int64_t i = 0; i < p->length; i++) y[i * step] = (element)(total += x[i * step]);
            continue;
        }
        memset(totals, 0, (size_t)width * sizeof total);
        for (int64_t i = 0; i < p->length; i++)
            for (int64_t j = 0; j < width; j++)
                y[i * step + j] = (element)(totals[j] += x[i * step + j]);
    }
}

LK_KERNEL(cumsum, running, prepare_cumsum, run_cumsum);
