// Cuts a matrix product into panels that fit the caches. Small operands are read in place and
// large or transposed ones are packed.
// Dtypes: float32 float64
#include "support/product.h"

// A block of `a` stays in the second-level cache while each panel of `b` passes it.
enum {
    DEPTH_BLOCK = 1024 / ELEMENT_BYTES,
    ROW_BLOCK = VECTOR_BYTES == 64 ? 384 : 192,
    ROWS_WORTH_PACKING = 48,
};

#if defined(LK_FLOAT32) && defined(__AVX2__)

enum { SQUARE = 8 };

INLINE void transpose_square(float *to, int64_t to_step, const float *from, int64_t from_step) {
    UNROLLED for (int half = 0; half < 2; half++) {
        __m256 rows[4];
        UNROLLED for (int i = 0; i < 4; i++) {
            const float *low = from + i * from_step + 4 * half, *high = low + 4 * from_step;
            rows[i] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(low)),
                                           _mm_loadu_ps(high), 1);
        }
        __m256 left_top = _mm256_unpacklo_ps(rows[0], rows[1]);
        __m256 right_top = _mm256_unpackhi_ps(rows[0], rows[1]);
        __m256 left_bottom = _mm256_unpacklo_ps(rows[2], rows[3]);
        __m256 right_bottom = _mm256_unpackhi_ps(rows[2], rows[3]);
        float *out = to + 4 * half * to_step;
        _mm256_storeu_ps(out, _mm256_shuffle_ps(left_top, left_bottom, 0x44));
        _mm256_storeu_ps(out + to_step, _mm256_shuffle_ps(left_top, left_bottom, 0xee));
        _mm256_storeu_ps(out + 2 * to_step, _mm256_shuffle_ps(right_top, right_bottom, 0x44));
        _mm256_storeu_ps(out + 3 * to_step, _mm256_shuffle_ps(right_top, right_bottom, 0xee));
    }
}

#else

enum { SQUARE = 4 };

INLINE void transpose_square(element *restrict to, int64_t to_step, const element *restrict from,
                             int64_t from_step) {
    for (int j = 0; j < SQUARE; j++)
        for (int i = 0; i < SQUARE; i++) to[j * to_step + i] = from[i * from_step + j];
}

#endif

void lk_transpose(element *to, int64_t to_step, const element *from, int64_t from_step,
                  int64_t rows, int64_t columns) {
    int64_t whole_rows = rows - rows % SQUARE, whole_columns = columns - columns % SQUARE;
    for (int64_t i = 0; i < whole_rows; i += SQUARE)
        for (int64_t j = 0; j < whole_columns; j += SQUARE)
            transpose_square(to + j * to_step + i, to_step, from + i * from_step + j, from_step);
    for (int64_t j = whole_rows < rows ? 0 : whole_columns; j < columns; j++)
        for (int64_t i = j < whole_columns ? whole_rows : 0; i < rows; i++)
            to[j * to_step + i] = from[i * from_step + j];
}

// The size of the fewest near-equal blocks that are no larger than `limit`.
static int64_t even_block(int64_t size, int64_t limit, int64_t grain) {
    if (size <= limit) return size;
    return lk_round_up(lk_ceil_div(size, lk_ceil_div(size, limit)), grain);
}

// An odd number of cache lines, so that the rows of a tile fall in different sets.
static int64_t padded(int64_t length) { return (lk_ceil_div(length, 16) | 1) * 16; }

static bool packs_a(const lk_product *p) {
    return p->transpose_a && p->columns > 2 * PANEL_COLUMNS && p->depth * p->a_step > 8192;
}

static bool packs_b(const lk_product *p) {
    bool scattered = p->b_step > PANEL_COLUMNS && p->depth * p->b_step > 8192;
    return p->transpose_b || (scattered && p->rows >= ROWS_WORTH_PACKING);
}

int64_t lk_product_scratch_bytes(const lk_product *p) {
    int64_t depth = lk_min(p->depth, DEPTH_BLOCK);
    int64_t for_a = packs_a(p) ? lk_min(p->rows, ROW_BLOCK) * padded(depth) : 0;
    return (packs_a(p) || packs_b(p) ? depth * PANEL_COLUMNS + for_a : 0) * ELEMENT_BYTES;
}

static void choose_a(const lk_product *p, lk_panel *panel, int64_t row, int64_t k, element *room) {
    panel->a = p->a + (p->transpose_a ? k * p->a_step + row : row * p->a_step + k);
    panel->a_row_step = p->transpose_a ? 1 : p->a_step;
    panel->a_step = p->transpose_a ? p->a_step : 1;
    if (!packs_a(p)) return;
    lk_transpose(room, padded(panel->depth), panel->a, p->a_step, panel->depth, panel->rows);
    panel->a = room;
    panel->a_row_step = padded(panel->depth);
    panel->a_step = 1;
}

static void choose_b(const lk_product *p, lk_panel *panel, int64_t k, int64_t column,
                     element *room) {
    const element *b = p->b + (p->transpose_b ? column * p->b_step + k : k * p->b_step + column);
    bool packs = packs_b(p);
    panel->b = packs ? room : b;
    panel->b_step = packs ? lk_round_up(panel->columns, LANES) : p->b_step;
    if (p->transpose_b)
        lk_transpose(room, panel->b_step, b, p->b_step, panel->columns, panel->depth);
    else if (packs)
        for (int64_t i = 0; i < panel->depth; i++)
            copy_elements(room + i * panel->b_step, b + i * p->b_step, panel->columns);
}

static lk_epilogue epilogue_at(const lk_product *p, int64_t row, int64_t column) {
    lk_epilogue epilogue = p->epilogue;
    if (epilogue.bias) epilogue.bias += column;
    if (epilogue.gate) epilogue.gate += row * p->c_step + column;
    return epilogue;
}

void lk_multiply(const lk_product *p, void *scratch) {
    // A row or two use each value of `b` just once, so it is best read in the order in which it
    // lies.
    bool streams = p->rows <= 2 && !packs_b(p) && p->depth * p->columns > 16384;
    int64_t depth_block = even_block(p->depth, streams ? 16 : DEPTH_BLOCK, 16);
    int64_t row_block = even_block(p->rows, ROW_BLOCK, 24);
    element *room_for_a = packs_a(p) ? (element *)scratch + depth_block * PANEL_COLUMNS : NULL;
    for (int64_t row = 0; row < p->rows; row += row_block) {
        int64_t k = 0;
        do { // at least once, since an empty sum is still a result
            lk_panel panel = {
                .rows = lk_min(row_block, p->rows - row),
                .depth = lk_min(depth_block, p->depth - k),
                .c_row_step = p->c_step,
                .accumulate = p->accumulate || k > 0,
            };
            choose_a(p, &panel, row, k, room_for_a);
            for (int64_t column = 0; column < p->columns; column += PANEL_COLUMNS) {
                panel.columns = lk_min(PANEL_COLUMNS, p->columns - column);
                panel.c = p->c + row * p->c_step + column;
                if (k + panel.depth == p->depth) panel.epilogue = epilogue_at(p, row, column);
                choose_b(p, &panel, k, column, scratch);
                lk_multiply_panel(&panel);
            }
            k += depth_block;
        } while (k < p->depth);
    }
}

enum { ROW_GRAIN = 2 };

// How many ways to cut the columns so that the busiest thread is done soonest. A thread pays for
// its tiles, and for bringing in its rows of `a` and its columns of `b`.
static int64_t column_parts(const lk_product *p, int64_t parts) {
    int64_t best = 1, least = INT64_MAX;
    for (int64_t across = 1; across <= parts; across++) {
        if (parts % across) continue;
        int64_t rows = lk_split(p->rows, ROW_GRAIN, 0, parts / across).end;
        int64_t columns = lk_round_up(lk_split(p->columns, LANES, 0, across).end, LANES);
        int64_t cost = rows * columns + 8 * (rows + columns);
        if (cost < least) best = across, least = cost;
    }
    return best;
}

lk_product lk_product_piece(const lk_product *p, int64_t part, int64_t parts) {
    if (parts == 1) return *p;
    int64_t across = column_parts(p, parts);
    lk_range rows = lk_split(p->rows, ROW_GRAIN, part / across, parts / across);
    lk_range columns = lk_split(p->columns, LANES, part % across, across);
    lk_product piece = *p;
    piece.rows = rows.end - rows.begin;
    piece.columns = columns.end - columns.begin;
    piece.a += rows.begin * (p->transpose_a ? 1 : p->a_step);
    piece.b += columns.begin * (p->transpose_b ? p->b_step : 1);
    piece.c += rows.begin * p->c_step + columns.begin;
    piece.epilogue = epilogue_at(p, rows.begin, columns.begin);
    return piece;
}
