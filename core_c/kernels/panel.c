// The innermost loops of every matrix product: tiles of sums that stay in registers.
// Dtypes: float32 float64
#include "support/product.h"

// Each row of a tile needs a pointer, unless the rows are neighbours in a cache line.
enum { TALLEST = 8, LINE_ROWS = 16, STEPS_AT_ONCE = 4 };

// On Arm, gcc would load the values of later rows ahead, and spill sums to make room for them.
#ifdef __aarch64__
#define END_OF_ROW() __asm__ volatile("" ::: "memory")
#else
#define END_OF_ROW()
#endif

INLINE void find_rows(int64_t *offsets, const int64_t *table, int64_t step, int64_t row, int rows) {
    if (table) {
        UNROLLED for (int i = 0; i < rows; i++) offsets[i] = (table + row)[i];
    } else {
        UNROLLED for (int i = 0; i < rows; i++) offsets[i] = i ? offsets[i - 1] + step : row * step;
    }
}

// Only the last vector of a ragged tile is short.
INLINE int64_t lanes_of(int part, int vectors, bool ragged, int64_t last) {
    return ragged && part == vectors - 1 ? last & (LANES - 1) : LANES;
}

INLINE vec load_part(const element *from, int part, int vectors, bool ragged, int64_t last) {
    return vload_up_to(from + part * LANES, lanes_of(part, vectors, ragged, last));
}

typedef vec tile[PANEL_VECTORS][LINE_ROWS];

INLINE void add_step(tile sums, const element *const *a, int64_t at, const element *b,
                     element *copy, int rows, int vectors, bool ragged, int64_t last) {
    vec across[PANEL_VECTORS];
    UNROLLED for (int j = 0; j < vectors; j++) across[j] = load_part(b, j, vectors, ragged, last);
    if (copy) UNROLLED for (int j = 0; j < vectors; j++) vstore(copy + j * LANES, across[j]);
    const element *line = a[0] + at;
    if (rows == LINE_ROWS) OPAQUE(line);
    UNROLLED for (int i = 0; i < rows; i++) {
        vec down = vsplat(rows == LINE_ROWS ? line[i] : a[i][at]);
        UNROLLED for (int j = 0; j < vectors; j++) add_product(&sums[j][i], down, across[j]);
        END_OF_ROW();
    }
}

// How a tile steps through its sums: along rows of `a` and a packed `b`, the same in segments, by
// any strides, by a table of single steps, copying `b` as it goes, or as the panel says.
typedef enum { DENSE, DENSE_SEGMENTS, STRIDED, GATHERED, PACKING, ANY } steps;

INLINE bool is_gathered(const lk_panel *p) {
    return p->depth == 1 && p->a_segments && !p->b_segments;
}

INLINE void multiply_tile(const lk_panel *p, int64_t row, int rows, int vectors, bool ragged,
                          steps how) {
    OPAQUE(p);
    OPAQUE(row);
    int64_t last = p->columns - (vectors - 1) * LANES;
    int64_t offsets[LINE_ROWS];
    tile sums;
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) sums[j][i] = vsplat(0);
    }
    if (p->accumulate) {
        find_rows(offsets, p->c_rows, p->c_row_step, row, rows);
        UNROLLED for (int i = 0; i < rows; i++) {
            const element *c = p->c + offsets[i];
            UNROLLED for (int j = 0; j < vectors; j++) sums[j][i] =
                load_part(c, j, vectors, ragged, last);
        }
    }

    const element *a[LINE_ROWS], *b = p->b;
    find_rows(offsets, p->a_rows, p->a_row_step, row, rows);
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = p->a + offsets[i];
        if (rows < LINE_ROWS) OPAQUE(a[i]);
    }
    int64_t b_step = p->b_step;
    if (how == PACKING) {
        element *copy = p->packed_b, *end = copy + p->depth * vectors * LANES;
        for (int64_t at = 0, a_step = p->a_step; copy != end; copy += vectors * LANES) {
            if (!copy) __builtin_unreachable();
            add_step(sums, a, at, b, copy, rows, vectors, ragged, last);
            at += a_step;
            b += b_step;
            OPAQUE(at);
        }
    } else if (how == GATHERED || (how == ANY && is_gathered(p))) {
        for (const int64_t *at = p->a_segments, *end = at + p->segments; at != end; at++) {
            add_step(sums, a, *at, b, NULL, rows, vectors, ragged, last);
            b += b_step;
        }
    } else {
        bool has_segments = (how == ANY || how == DENSE_SEGMENTS) && p->a_segments;
        bool is_dense = how == DENSE || how == DENSE_SEGMENTS;
        int64_t a_step = is_dense ? 1 : p->a_step, segment = 0;
        if (is_dense) b_step = vectors * LANES;
        while (segment < (has_segments ? p->segments : 1)) {
            int64_t at = has_segments ? p->a_segments[segment] : 0, left = p->depth;
            if (has_segments && p->b_segments) b = p->b + p->b_segments[segment];
            for (; how != ANY && left >= STEPS_AT_ONCE; left -= STEPS_AT_ONCE) {
                UNROLLED for (int k = 0; k < STEPS_AT_ONCE; k++) {
                    add_step(sums, a, at, b, NULL, rows, vectors, false, 0);
                    at += a_step;
                    b += b_step;
                    if (!is_dense) OPAQUE(at);
                    if (!is_dense) OPAQUE(b);
                }
                OPAQUE(at);
            }
            for (; left; left--) {
                add_step(sums, a, at, b, NULL, rows, vectors, ragged, last);
                at += a_step;
                b += b_step;
                OPAQUE(at);
            }
            OPAQUE(p);
            segment++;
        }
    }

    OPAQUE(p);
    OPAQUE(row);
    find_rows(offsets, p->c_rows, p->c_row_step, row, rows);
    if (p->epilogue) {
        UNROLLED for (int j = 0; j < vectors; j++) lk_finish_vectors(
            p->epilogue, sums[j], offsets, rows, j * LANES, lanes_of(j, vectors, ragged, last));
    }
    element *c = p->c;
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            if (ragged && j == vectors - 1)
                vstore_first(c + offsets[i] + j * LANES, sums[j][i], last);
            else
                vstore(c + offsets[i] + j * LANES, sums[j][i]);
        }
    }
}

INLINE void fetch_rows(const element *first, int64_t row_step, int rows, int vectors) {
    uintptr_t step = (uintptr_t)row_step * ELEMENT_BYTES, line = (uintptr_t)first;
    UNROLLED for (int i = 0; i < rows; i++, line += step) {
        UNROLLED for (int at = 0; at < vectors * VECTOR_BYTES; at += 64) __builtin_prefetch(
            (const char *)(line + at + lk_min(64, vectors * VECTOR_BYTES - at) - 1));
    }
}

// What a tile reads or writes of the result is asked for while the tile before it works.
INLINE void fetch_results(const lk_panel *p, int64_t row, int rows, int vectors) {
    int64_t step = p->c_row_step;
    fetch_rows(p->c + row * step, step, rows, vectors);
    if (!p->epilogue) return;
    if (p->epilogue->addend) fetch_rows(p->epilogue->addend + row * step, step, rows, vectors);
    if (p->epilogue->gate) fetch_rows(p->epilogue->gate + row * step, step, rows, vectors);
}

// Runs the tallest tiles from `row` on, and gives the first row that is left.
INLINE int64_t multiply_tall_tiles(const lk_panel *p, int64_t row, int vectors, bool ragged,
                                   steps how) {
    int tall = (TALLEST + 1) * vectors < VECTOR_REGISTERS ? TALLEST : 6;
    // A tile of one or two rows waits on its own sums, so 7 and 8 rows go as 4 + 3 and 4 + 4.
    for (; p->rows - row == tall || p->rows - row > (tall == 6 ? 8 : tall); row += tall) {
        if (p->ahead) lk_fetch_more(p->ahead);
        if (p->fetches_c) fetch_results(p, row + tall, tall, vectors);
        multiply_tile(p, row, tall, vectors, ragged, how);
    }
    return row;
}

typedef int64_t (*tall_tiles)(const lk_panel *p, int64_t row);

INLINE steps steps_of(const lk_panel *p, int vectors) {
    if (is_gathered(p)) return GATHERED;
    bool is_dense = p->a_step == 1 && p->b_step == vectors * LANES;
    return p->a_segments ? (is_dense ? DENSE_SEGMENTS : ANY) : is_dense ? DENSE : STRIDED;
}

// `usual` has a function for each of the first four kinds of steps, or is NULL.
INLINE void multiply_tiles(const lk_panel *p, int vectors, bool ragged, const tall_tiles *usual) {
    int64_t row = 0;
    lk_panel rest;
    if (p->packed_b) {
        if (p->fetches_c) fetch_results(p, PACKING_ROWS, PACKING_ROWS, vectors);
        multiply_tile(p, 0, PACKING_ROWS, vectors, ragged, PACKING);
        rest = *p;
        rest.b = p->packed_b, rest.b_step = vectors * LANES;
        p = &rest, row = PACKING_ROWS;
    }
    if (vectors == 1 && VECTOR_REGISTERS > LINE_ROWS && p->a_run && p->a_run % LINE_ROWS == 0) {
        for (; row < p->rows; row += LINE_ROWS) {
            for (int i = 0; p->ahead && i < LINE_ROWS / TALLEST; i++) lk_fetch_more(p->ahead);
            multiply_tile(p, row, LINE_ROWS, vectors, ragged, ANY);
        }
    }
    steps how = ragged ? ANY : steps_of(p, vectors);
    row = how == ANY ? multiply_tall_tiles(p, row, vectors, ragged, ANY) : usual[how](p, row);
    for (; p->rows - row >= 4; row += 4) multiply_tile(p, row, 4, vectors, ragged, ANY);
    if (p->rows - row == 3) multiply_tile(p, row, 3, vectors, ragged, ANY);
    if (p->rows - row == 2) multiply_tile(p, row, 2, vectors, ragged, ANY);
    if (p->rows - row == 1) multiply_tile(p, row, 1, vectors, ragged, ANY);
}

// Each usual loop has a function to itself. Among others, a compiler is apt to spill its sums.
#define TALL_TILES(how, vectors)                                                                   \
    __attribute__((noinline)) static int64_t how##_##vectors(const lk_panel *p, int64_t row) {     \
        return multiply_tall_tiles(p, row, vectors, false, how);                                   \
    }

#define PANELS_OF(vectors)                                                                         \
    TALL_TILES(DENSE, vectors)                                                                     \
    TALL_TILES(DENSE_SEGMENTS, vectors)                                                            \
    TALL_TILES(STRIDED, vectors)                                                                   \
    TALL_TILES(GATHERED, vectors)                                                                  \
    static const tall_tiles usual_##vectors[] = {DENSE_##vectors, DENSE_SEGMENTS_##vectors,        \
                                                 STRIDED_##vectors, GATHERED_##vectors};           \
    static void whole_##vectors(const lk_panel *p) {                                               \
        multiply_tiles(p, vectors, false, usual_##vectors);                                        \
    }                                                                                              \
    static void ragged_##vectors(const lk_panel *p) { multiply_tiles(p, vectors, true, NULL); }

PANELS_OF(1)
PANELS_OF(2)
#if PANEL_VECTORS == 4
PANELS_OF(3)
PANELS_OF(4)
#endif

void lk_multiply_panel(const lk_panel *panel) {
    static void (*const by_width[][2])(const lk_panel *) = {
        {whole_1, ragged_1},
        {whole_2, ragged_2},
#if PANEL_VECTORS == 4
        {whole_3, ragged_3},
        {whole_4, ragged_4},
#endif
    };
    if (panel->columns > 0)
        by_width[(panel->columns - 1) / LANES][panel->columns % LANES != 0](panel);
}
