// The innermost loops of every matrix product: tiles of sums that stay in registers.
// Dtypes: float32 float64
#include "support/product.h"

enum { TALLEST = 8 };

INLINE int64_t row_offset(const int64_t *table, int64_t step, int64_t row) {
    return table ? table[row] : row * step;
}

// Only the last vector of a ragged tile is short.
INLINE vec load_part(const element *from, int part, int vectors, bool ragged, int64_t last) {
    from += part * LANES;
    return ragged && part == vectors - 1 ? vload_first(from, last) : vload(from);
}

INLINE void multiply_tile(const lk_panel *p, int64_t row, int rows, int vectors, bool ragged) {
    int64_t last = p->columns - (vectors - 1) * LANES;
    vec sums[TALLEST][PANEL_VECTORS];
    const element *a[TALLEST];
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = p->a + row_offset(p->a_rows, p->a_row_step, row + i);
        UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = vsplat(0);
    }
    if (p->accumulate) {
        UNROLLED for (int i = 0; i < rows; i++) {
            const element *c = p->c + row_offset(p->c_rows, p->c_row_step, row + i);
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] =
                load_part(c, j, vectors, ragged, last);
        }
    }

    const element *b = p->b;
    int64_t a_step = p->a_step, b_step = p->b_step;
    for (int64_t segment = 0; segment < (p->a_segments ? p->segments : 1); segment++) {
        int64_t at = p->a_segments ? p->a_segments[segment] : 0;
        for (int64_t left = p->depth; left > 0; left--, at += a_step, b += b_step) {
            vec across[PANEL_VECTORS];
            UNROLLED for (int j = 0; j < vectors; j++) across[j] =
                load_part(b, j, vectors, ragged, last);
            UNROLLED for (int i = 0; i < rows; i++) {
                vec down = vsplat(a[i][at]);
                UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] =
                    vfma(down, across[j], sums[i][j]);
            }
        }
    }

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
    element *c = p->c;
    const element *gate = p->epilogue.gate;
    UNROLLED for (int i = 0; i < rows; i++) {
        int64_t offset = row_offset(p->c_rows, p->c_row_step, row + i);
        UNROLLED for (int j = 0; j < vectors; j++) {
            vec sum = sums[i][j];
            if (gate)
                sum =
                    vselect(load_part(gate + offset, j, vectors, ragged, last) > 0, sum, vsplat(0));
            if (ragged && j == vectors - 1)
                vstore_first(c + offset + j * LANES, sum, last);
            else
                vstore(c + offset + j * LANES, sum);
        }
    }
}

INLINE void multiply_tiles(const lk_panel *given, int vectors, bool ragged) {
    const lk_panel p = *given; // a copy, which no store to c can change
    int tall = (TALLEST + 1) * vectors < VECTOR_REGISTERS ? TALLEST : 6;
    int64_t row = 0;
    // Eight rows left make two tiles of four, which run better than one of six and one of two.
    for (; p.rows - row >= tall && (tall == TALLEST || p.rows - row != 8); row += tall)
        multiply_tile(&p, row, tall, vectors, ragged);
    for (; p.rows - row >= 4; row += 4) multiply_tile(&p, row, 4, vectors, ragged);
    for (; p.rows - row >= 2; row += 2) multiply_tile(&p, row, 2, vectors, ragged);
    if (row < p.rows) multiply_tile(&p, row, 1, vectors, ragged);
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
