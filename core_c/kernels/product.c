// Cuts a matrix product into panels that fit the caches. Small operands are read in place and
// large or transposed ones are packed.
// Dtypes: float32 float64
#include "support/product.h"

// A block of `b` is packed once for all rows. A block of `a` stays in the second-level cache while
// each panel of that block passes it.
enum {
    DEPTH_BLOCK = 1024 / ELEMENT_BYTES,
    ROW_BLOCK = VECTOR_BYTES == 64 ? 384 : 192,
    COLUMN_BLOCK = 1024,
    FEW_COLUMNS = 64,
    ROWS_WORTH_PACKING = 48,
    ROWS_AT_ONCE = 8, // as many runs through memory as the prefetcher follows well
    CACHED_BYTES = 64 << 10,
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

// Rows that lie a large power of two apart compete for a few of the cache's sets.
static bool collides(int64_t step) { return step * ELEMENT_BYTES % 1024 == 0; }

static bool packs_a(const lk_product *p) {
    if (p->transpose_a) return p->columns > 2 * PANEL_COLUMNS && p->depth * p->a_step > 8192;
    return p->columns >= 8 * PANEL_COLUMNS && p->a_step > DEPTH_BLOCK && collides(p->a_step);
}

static bool packs_b(const lk_product *p) {
    bool scattered = p->b_step > PANEL_COLUMNS && p->depth * p->b_step > 8192;
    return p->transpose_b || (scattered && p->rows >= ROWS_WORTH_PACKING);
}

// How many columns of `b` are packed together. For a single block of rows they are packed just
// before their use, and only so many that each read takes in a few cache lines.
static int64_t column_block(const lk_product *p) {
    int64_t few = p->transpose_b ? PANEL_COLUMNS : FEW_COLUMNS;
    return lk_min(lk_round_up(p->columns, PANEL_COLUMNS), p->rows > ROW_BLOCK ? COLUMN_BLOCK : few);
}

static int64_t room_for_b(const lk_product *p) {
    return packs_b(p) ? lk_min(p->depth, DEPTH_BLOCK) * column_block(p) : 0;
}

int64_t lk_product_scratch_bytes(const lk_product *p) {
    int64_t depth = lk_min(p->depth, DEPTH_BLOCK);
    int64_t for_a = packs_a(p) ? lk_min(p->rows, ROW_BLOCK) * padded(depth) : 0;
    return (room_for_b(p) + for_a) * ELEMENT_BYTES;
}

static void choose_a(const lk_product *p, lk_panel *panel, int64_t row, int64_t k, element *room) {
    const element *a = p->a + (p->transpose_a ? k * p->a_step + row : row * p->a_step + k);
    bool packs = packs_a(p), across = p->transpose_a && !packs;
    panel->a = packs ? room : a;
    panel->a_row_step = packs ? padded(panel->depth) : across ? 1 : p->a_step;
    panel->a_step = across ? p->a_step : 1;
    if (packs && p->transpose_a)
        lk_transpose(room, panel->a_row_step, a, p->a_step, panel->depth, panel->rows);
    else if (packs)
        for (int64_t i = 0; i < panel->rows; i++)
            copy_elements(room + i * panel->a_row_step, a + i * p->a_step, panel->depth);
}

static int64_t packed_step(const lk_product *p) {
    return lk_min(PANEL_COLUMNS, lk_round_up(p->columns, LANES));
}

// Lays some columns of `b` out panel after panel, from its `k`th row on.
static void pack_b(const lk_product *p, int64_t k, int64_t depth, lk_range columns, element *room) {
    int64_t width = columns.end - columns.begin, whole = width - width % PANEL_COLUMNS;
    int64_t step = packed_step(p);
    if (p->transpose_b) {
        const element *b = p->b + columns.begin * p->b_step + k;
        for (int64_t j = 0; j < width; j += PANEL_COLUMNS)
            lk_transpose(room + j * depth, step, b + j * p->b_step, p->b_step,
                         lk_min(PANEL_COLUMNS, width - j), depth);
        return;
    }
    for (int64_t top = 0; top < depth; top += ROWS_AT_ONCE) {
        int64_t rows = lk_min(ROWS_AT_ONCE, depth - top);
        const element *b = p->b + (k + top) * p->b_step + columns.begin;
        element *to = room + top * step;
        for (int64_t j = 0; j < whole; j += PANEL_COLUMNS)
            for (int64_t i = 0; i < rows; i++) {
                UNROLLED for (int v = 0; v < PANEL_COLUMNS; v += LANES) vstore(
                    to + j * depth + i * PANEL_COLUMNS + v, vload(b + i * p->b_step + j + v));
            }
        for (int64_t i = 0; i < rows && whole < width; i++)
            copy_elements(to + whole * depth + i * step, b + i * p->b_step + whole, width - whole);
    }
}

static lk_epilogue epilogue_at(const lk_product *p, int64_t row, int64_t column) {
    lk_epilogue epilogue = p->epilogue;
    if (epilogue.bias) epilogue.bias += column;
    if (epilogue.addend) epilogue.addend += row * p->c_step + column;
    if (epilogue.gate) epilogue.gate += row * p->c_step + column;
    return epilogue;
}

// `panel` has its `a`. `packed` holds these columns of `b`, unless it is NULL.
static void multiply_block(const lk_product *p, lk_panel *panel, int64_t row, int64_t k,
                           lk_range columns, const element *packed) {
    panel->b_step = packed ? packed_step(p) : p->b_step;
    for (int64_t column = columns.begin; column < columns.end; column += PANEL_COLUMNS) {
        panel->columns = lk_min(PANEL_COLUMNS, columns.end - column);
        panel->b = packed ? packed + (column - columns.begin) * panel->depth
                          : p->b + k * p->b_step + column;
        panel->c = p->c + row * p->c_step + column;
        if (k + panel->depth == p->depth) panel->epilogue = epilogue_at(p, row, column);
        lk_multiply_panel(panel);
    }
}

INLINE void add_to_sums(element *c, const vec *factors, const element *b, int64_t b_step,
                        int64_t count, bool starts) {
    vec sum = starts ? vsplat(0) : vload_up_to(c, count);
    UNROLLED for (int i = 0; i < ROWS_AT_ONCE; i++) sum =
        vfma(factors[i], vload_up_to(b + i * b_step, count), sum);
    vstore_up_to(c, sum, count);
}

// Adds the terms from the `k`th on, ROWS_AT_ONCE of them, to one row of sums.
INLINE void add_terms(const lk_product *p, int64_t row, int64_t k, bool starts) {
    vec factors[ROWS_AT_ONCE];
    UNROLLED for (int i = 0; i < ROWS_AT_ONCE; i++) factors[i] =
        vsplat(p->a[p->transpose_a ? (k + i) * p->a_step + row : row * p->a_step + k + i]);
    const element *b = p->b + k * p->b_step;
    element *c = p->c + row * p->c_step;
    int64_t j = 0, columns = p->columns, step = p->b_step;
    for (; j + LANES <= columns; j += LANES)
        add_to_sums(c + j, factors, b + j, step, LANES, starts);
    if (j < columns) add_to_sums(c + j, factors, b + j, step, columns - j, starts);
}

// A row or two use each value of `b` just once, so it is best read in the order in which it lies.
// Returns how many terms of each sum are done. The panels add the last, and the epilogue.
static int64_t stream_b(const lk_product *p) {
    if (p->rows > 2 || packs_b(p) || p->columns < 8 * LANES) return 0;
    int64_t k = 0;
    for (; k + ROWS_AT_ONCE < p->depth; k += ROWS_AT_ONCE)
        for (int64_t row = 0; row < p->rows; row++) add_terms(p, row, k, k == 0 && !p->accumulate);
    return k;
}

void lk_multiply(const lk_product *p, void *scratch) {
    int64_t depth_block = even_block(p->depth, DEPTH_BLOCK, 16);
    int64_t row_block = even_block(p->rows, ROW_BLOCK, 24);
    element *packed = packs_b(p) ? scratch : NULL;
    element *room_for_a = packs_a(p) ? (element *)scratch + room_for_b(p) : NULL;
    int64_t width = packed ? column_block(p) : p->columns, k = stream_b(p);
    do { // at least once, since an empty sum is still a result
        lk_panel panel = {
            .depth = lk_min(depth_block, p->depth - k),
            .c_row_step = p->c_step,
            .accumulate = p->accumulate || k > 0,
            .fetches_c = p->rows * p->columns * ELEMENT_BYTES > CACHED_BYTES,
        };
        for (int64_t column = 0; column < p->columns; column += width) {
            lk_range columns = {column, lk_min(column + width, p->columns)};
            if (packed) pack_b(p, k, panel.depth, columns, packed);
            for (int64_t row = 0; row < p->rows; row += row_block) {
                panel.rows = lk_min(row_block, p->rows - row);
                if (column == 0 || row_block < p->rows) choose_a(p, &panel, row, k, room_for_a);
                multiply_block(p, &panel, row, k, columns, packed);
            }
        }
        k += depth_block;
    } while (k < p->depth);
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
