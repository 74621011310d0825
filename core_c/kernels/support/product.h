// Matrix products on one thread, for matmul, convolution, recurrence and attention to build on.
//
// Each element of a result is one chain of multiply-adds in the order of the summed axis. So its
// bits do not depend on how rows and columns are shared out, nor on the rest of the batch.
#ifndef LK_PRODUCT_H
#define LK_PRODUCT_H

#include "epilogue.h"

// A tile of sums fills the registers: 6 or 8 rows of up to this many vectors.
#define PANEL_VECTORS (VECTOR_REGISTERS / 8)
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)
enum { PACKING_ROWS = 6 };

// Hides a value from the optimiser, which would otherwise give each row a counter of its own and
// run out of registers.
#define OPAQUE(value) __asm__("" : "+r"(value))

// Left to choose the forms and the order of these, gcc moves sums about until some are spilled.
INLINE void add_product(vec *sum, vec a, vec b) {
#if defined(LK_FLOAT32) && (VECTOR_BYTES == 32 || defined(__AVX512F__))
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
#else
    *sum = vfma(a, b, *sum);
#endif
}

// How many rows of `length` elements a thread may keep at once: `most`, unless they are huge.
static inline int64_t lk_rows_to_keep(int64_t most, int64_t length) {
    return lk_max(1, lk_min(most, (8 << 20) / ELEMENT_BYTES / lk_max(1, length)));
}

// Rows this far apart start on cache lines that fall in different sets.
static inline int64_t spread_step(int64_t length) { return (lk_ceil_div(length, 16) | 1) * 16; }

// The size of the fewest near-equal blocks that are no larger than `limit`.
static inline int64_t even_block(int64_t size, int64_t limit, int64_t grain) {
    if (size <= limit) return size;
    return lk_round_up(lk_ceil_div(size, lk_ceil_div(size, limit)), grain);
}

// Memory that will be needed next. Each tile asks for a few more cache lines of it, so that the
// wait for them is spent multiplying.
typedef struct {
    const char *next, *end;
    int64_t bytes_per_tile;
    int64_t width, pitch; // unless 0, it comes in runs of `width` bytes that start `pitch` apart
} lk_stream;

INLINE void lk_fetch_run(const void *start, int64_t bytes) {
    const char *line = (const char *)((uintptr_t)start & -64), *end = (const char *)start + bytes;
    for (; line < end; line += 64) __builtin_prefetch(line, 0, 2);
}

// The first stream whose `end` is NULL ends the list.
INLINE void lk_fetch_more(lk_stream *streams) {
    for (lk_stream *stream = streams; stream->end; stream++) {
        const char *run = stream->next;
        const char *end = run + lk_min(stream->bytes_per_tile, stream->end - run);
        if (stream->pitch)
            for (; run < end; run += stream->pitch) lk_fetch_run(run, stream->width);
        else
            for (; run < end; run += 64) __builtin_prefetch(run, 0, 2);
        stream->next = run;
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
    // Unless NULL, the first tile copies `b` here as it reads it, in rows of whole vectors, and the
    // rest read the copy. It needs PACKING_ROWS rows, and no tables.
    element *packed_b;
    element *c;
    int64_t c_row_step;
    const int64_t *c_rows;       // replaces i * c_row_step unless NULL
    bool accumulate;             // continue the sums that are in c
    bool fetches_c;              // c is unlikely to be in the cache, and has no table
    const lk_epilogue *epilogue; // or NULL. Its activation is left to the caller.
    lk_stream *ahead;            // a list, or NULL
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

// How many ways to cut the columns of a product so that the busiest of `parts` threads is done
// soonest. Its rows are cut the other `parts` / that ways.
#define lk_column_parts LK_PER_BUILD(lk_column_parts)
int64_t lk_column_parts(int64_t rows, int64_t columns, int64_t parts);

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
