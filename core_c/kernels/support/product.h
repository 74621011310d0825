// Matrix products on one thread, for matmul, convolution, recurrence and attention to build on.
//
// Each element of a result is one chain of multiply-adds in the order of the summed axis. So its
// bits do not depend on how rows and columns are shared out, nor on the rest of the batch.
#ifndef LK_PRODUCT_H
#define LK_PRODUCT_H

#include "simd.h"

// A tile of sums fills the registers: 6 or 8 rows of up to this many vectors.
#define PANEL_VECTORS (VECTOR_REGISTERS / 8)
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)

// What happens to each finished sum, in this order. The last two are laid out as the result is.
typedef struct {
    const element *bias;
    bool relu;
    const element *addend; // only beside a gate
    const element *gate;   // zeroes the result where the gate is not positive
} lk_epilogue;

// The epilogue for one sum, which is in `column` and goes to offset `at` of the result.
INLINE element lk_finish(const lk_epilogue *epilogue, element sum, int64_t column, int64_t at) {
    if (epilogue->bias) sum += epilogue->bias[column];
    // In vectors, since a branch on a sum's sign cannot be predicted.
    vec result = vmax(vsplat(epilogue->relu ? 0 : LK_LOWEST), vsplat(sum));
    if (epilogue->addend) result += epilogue->addend[at];
    if (epilogue->gate) result = vselect(vsplat(epilogue->gate[at]) > 0, result, vsplat(0));
    return result[0];
}

// Memory that will be needed next. Each tile asks for a few more cache lines of it, so that the
// wait for them is spent multiplying.
typedef struct {
    const char *next, *end;
    int64_t bytes_per_tile;
} lk_stream;

// The first stream whose `end` is NULL ends the list.
INLINE void lk_fetch_more(lk_stream *streams) {
    for (lk_stream *stream = streams; stream->end; stream++) {
        const char *line = stream->next;
        const char *end = line + lk_min(stream->bytes_per_tile, stream->end - line);
        for (; line < end; line += 64) __builtin_prefetch(line, 0, 2);
        stream->next = line;
    }
}

// c[i][j] = the sum over s and k of a[row(i) + segment(s) + k * a_step] * b[(s * depth + k) *
// b_step + j] for a panel of at most PANEL_COLUMNS columns. Offsets are in elements.
typedef struct {
    int64_t rows, columns, depth;
    const element *a;
    int64_t a_row_step, a_step;
    const int64_t *a_rows; // replaces i * a_row_step unless NULL
    int64_t a_run;         // if not 0, rows come in runs of this many neighbouring elements
    int64_t segments;
    const int64_t *a_segments; // NULL for one segment at offset 0
    const element *b;
    int64_t b_step;
    const int64_t *b_segments; // replaces s * depth * b_step unless NULL
    element *c;
    int64_t c_row_step;
    const int64_t *c_rows; // replaces i * c_row_step unless NULL
    bool accumulate;       // continue the sums that are in c
    bool fetches_c;        // c is unlikely to be in the cache, and has no table
    lk_epilogue epilogue;
    lk_stream *ahead; // a list, or NULL
} lk_panel;

#define lk_multiply_panel LK_PER_BUILD(lk_multiply_panel)
void lk_multiply_panel(const lk_panel *panel);

// c = a b at any size. a_step, b_step and c_step lead from one stored row to the next.
typedef struct {
    int64_t rows, columns, depth;
    const element *a, *b;
    element *c;
    int64_t a_step, b_step, c_step;
    bool transpose_a, transpose_b, accumulate;
    lk_epilogue epilogue;
} lk_product;

// Enough scratch for this product, and for any with fewer rows or columns. Reads no pointers.
#define lk_product_scratch_bytes LK_PER_BUILD(lk_product_scratch_bytes)
int64_t lk_product_scratch_bytes(const lk_product *product);

#define lk_multiply LK_PER_BUILD(lk_multiply)
void lk_multiply(const lk_product *product, void *scratch);

// The piece of a product that falls to one of `parts` threads. It may be empty.
#define lk_product_piece LK_PER_BUILD(lk_product_piece)
lk_product lk_product_piece(const lk_product *product, int64_t part, int64_t parts);

// to[j * to_step + i] = from[i * from_step + j]
#define lk_transpose LK_PER_BUILD(lk_transpose)
void lk_transpose(element *to, int64_t to_step, const element *from, int64_t from_step,
                  int64_t rows, int64_t columns);

static inline double lk_product_nanoseconds(int64_t rows, int64_t columns, int64_t depth) {
    return 0.025 * (double)rows * (double)lk_round_up(columns, LANES) * (double)(depth + 4);
}

#endif
