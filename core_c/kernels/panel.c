// The innermost loops of every matrix product: tiles of sums that stay in registers.
// Dtypes: float32 float64
#include "support/product.h"

// Each row of a tile needs a pointer, unless the rows are neighbours in a cache line.
enum { TALLEST = 8, LINE_ROWS = 16, STEPS_AT_ONCE = 4 };

INLINE void find_rows(int64_t *offsets, const int64_t *table, int64_t step, int64_t row, int rows) {
    if (table) {
        UNROLLED for (int i = 0; i < rows; i++) offsets[i] = (table + row)[i];
    } else {
        UNROLLED for (int i = 0; i < rows; i++) offsets[i] = i ? offsets[i - 1] + step : row * step;
    }
}

// Only the last vector of a ragged tile is short.
INLINE vec load_part(const element *from, int part, int vectors, bool ragged, int64_t last) {
    from += part * LANES;
    return ragged && part == vectors - 1 ? vload_first(from, last) : vload(from);
}

// Hides a value from the optimiser, which would otherwise give each row a counter of its own and
// run out of registers.
#define OPAQUE(value) __asm__("" : "+r"(value))

typedef vec tile[LINE_ROWS][PANEL_VECTORS];

// Left to choose among the forms of the instruction, gcc moves sums about until some are spilled.
INLINE void add_product(vec *sum, vec a, vec b) {
#if defined(LK_FLOAT32) && VECTOR_BYTES == 32
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(*sum) : "x"(a), "x"(b));
#else
    *sum = vfma(a, b, *sum);
#endif
}

INLINE void add_step(tile sums, const element *const *a, int64_t at, const element *b, int rows,
                     int vectors, bool ragged, int64_t last) {
    vec across[PANEL_VECTORS];
    UNROLLED for (int j = 0; j < vectors; j++) across[j] = load_part(b, j, vectors, ragged, last);
    const element *line = a[0] + at;
    if (rows == LINE_ROWS) OPAQUE(line);
    UNROLLED for (int i = 0; i < rows; i++) {
        vec down = vsplat(rows == LINE_ROWS ? line[i] : a[i][at]);
        UNROLLED for (int j = 0; j < vectors; j++) add_product(&sums[i][j], down, across[j]);
    }
}

INLINE void multiply_tile(const lk_panel *p, int64_t row, int rows, int vectors, bool ragged) {
    OPAQUE(p);
    OPAQUE(row);
    int64_t last = p->columns - (vectors - 1) * LANES;
    int64_t offsets[LINE_ROWS];
    tile sums;
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = vsplat(0);
    }
    if (p->accumulate) {
        find_rows(offsets, p->c_rows, p->c_row_step, row, rows);
        UNROLLED for (int i = 0; i < rows; i++) {
            const element *c = p->c + offsets[i];
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] =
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
    if (p->depth == 1 && p->a_segments && !p->b_segments) {
        for (const int64_t *at = p->a_segments, *end = at + p->segments; at != end; at++) {
            add_step(sums, a, *at, b, rows, vectors, ragged, last);
            b += b_step;
        }
    } else if (p->depth) {
        int64_t a_step = p->a_step, width = vectors * LANES;
        for (int64_t segment = 0; segment < (p->a_segments ? p->segments : 1); segment++) {
            int64_t at = p->a_segments ? p->a_segments[segment] : 0, left = p->depth;
            if (p->b_segments) b = p->b + p->b_segments[segment];
            if (rows >= 6 && rows < LINE_ROWS && !ragged && a_step == 1 && b_step == width) {
                for (; left >= STEPS_AT_ONCE; left -= STEPS_AT_ONCE) {
                    UNROLLED for (int k = 0; k < STEPS_AT_ONCE; k++)
                        add_step(sums, a, at + k, b + k * width, rows, vectors, false, 0);
                    at += STEPS_AT_ONCE;
                    b += STEPS_AT_ONCE * width;
                    OPAQUE(at);
                }
            }
            for (; left; left--) {
                add_step(sums, a, at, b, rows, vectors, ragged, last);
                at += a_step;
                b += b_step;
                OPAQUE(at);
            }
            OPAQUE(p);
        }
    }

    OPAQUE(p);
    OPAQUE(row);
    if (p->epilogue.bias) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            vec bias = load_part(p->epilogue.bias, j, vectors, ragged, last);
            UNROLLED for (int i = 0; i < rows; i++) sums[i][j] += bias;
        }
    }
    if (p->epilogue.relu) {
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = vmax(vsplat(0), sums[i][j]);
        }
    }
    find_rows(offsets, p->c_rows, p->c_row_step, row, rows);
    if (p->epilogue.gate) {
        if (p->epilogue.addend) {
            UNROLLED for (int i = 0; i < rows; i++) {
                const element *addend = p->epilogue.addend + offsets[i];
                UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] +=
                    load_part(addend, j, vectors, ragged, last);
            }
        }
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) {
                vec gate = load_part(p->epilogue.gate + offsets[i], j, vectors, ragged, last);
                sums[i][j] = vselect(gate > 0, sums[i][j], vsplat(0));
            }
        }
    }
    element *c = p->c;
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            if (ragged && j == vectors - 1)
                vstore_first(c + offsets[i] + j * LANES, sums[i][j], last);
            else
                vstore(c + offsets[i] + j * LANES, sums[i][j]);
        }
    }
}

// A tile starts with its sums so far, so they are asked for while the tile before it works.
INLINE void fetch_rows(const lk_panel *p, int64_t row, int rows, int vectors) {
    uintptr_t step = (uintptr_t)p->c_row_step * ELEMENT_BYTES, line = (uintptr_t)p->c + row * step;
    UNROLLED for (int i = 0; i < rows; i++, line += step) {
        UNROLLED for (int at = 0; at < vectors * VECTOR_BYTES; at += 64) __builtin_prefetch(
            (const char *)(line + at + lk_min(64, vectors * VECTOR_BYTES - at) - 1));
    }
}

INLINE void multiply_tiles(const lk_panel *p, int vectors, bool ragged) {
    int tall = (TALLEST + 1) * vectors < VECTOR_REGISTERS ? TALLEST : 6;
    int64_t row = 0;
    if (vectors == 1 && VECTOR_REGISTERS > LINE_ROWS && p->a_run && p->a_run % LINE_ROWS == 0) {
        for (; row < p->rows; row += LINE_ROWS) {
            for (int i = 0; p->ahead && i < LINE_ROWS / TALLEST; i++) lk_fetch_more(p->ahead);
            multiply_tile(p, row, LINE_ROWS, vectors, ragged);
        }
    }
    // Eight rows left make two tiles of four, which run better than one of six and one of two.
    for (; p->rows - row >= tall && (tall == TALLEST || p->rows - row != 8); row += tall) {
        if (p->ahead) lk_fetch_more(p->ahead);
        if (p->fetches_c) fetch_rows(p, row + tall, tall, vectors);
        multiply_tile(p, row, tall, vectors, ragged);
    }
    for (; p->rows - row >= 4; row += 4) multiply_tile(p, row, 4, vectors, ragged);
    for (; p->rows - row >= 2; row += 2) multiply_tile(p, row, 2, vectors, ragged);
    if (row < p->rows) multiply_tile(p, row, 1, vectors, ragged);
}

#define PANELS_OF(vectors)                                                                         \
    static void whole_##vectors(const lk_panel *p) { multiply_tiles(p, vectors, false); }          \
    static void ragged_##vectors(const lk_panel *p) { multiply_tiles(p, vectors, true); }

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
