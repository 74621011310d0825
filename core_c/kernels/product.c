// Cuts a matrix product into panels that fit the caches. Small operands are read in place and
// large or transposed ones are packed.
// Dtypes: float32 float64
#include "support/product.h"

// A block of `b` is packed once for all rows. A block of `a` stays in the second-level cache while
// each panel of that block passes it.
enum {
    DEPTH_BLOCK = 1024 / ELEMENT_BYTES,
    ROW_BLOCK = VECTOR_BYTES == 64 ? 384 : 216,
    COLUMN_BLOCK = 1024,
    FEW_ROWS = 96,
    TILE_ROWS = 6,
    SMALL_B_BYTES = 32 << 10,
    ROWS_WORTH_PACKING = 12,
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

// Many rows make a large result, which a sum that is only a little too long should not pass twice.
static int64_t depth_block(const lk_product *p) {
    bool stretches = p->rows > ROW_BLOCK && VECTOR_BYTES < 64 && 2 * p->depth <= 3 * DEPTH_BLOCK;
    return stretches ? p->depth : lk_min(p->depth, DEPTH_BLOCK);
}

// Rows that lie a large power of two apart compete for a few of the cache's sets.
static bool collides(int64_t step) { return step * ELEMENT_BYTES % 1024 == 0; }

static bool packs_a(const lk_product *p) {
    if (p->transpose_a) return p->columns > 2 * PANEL_COLUMNS && p->depth * p->a_step > 8192;
    return p->columns >= 8 * PANEL_COLUMNS && p->a_step > DEPTH_BLOCK && collides(p->a_step);
}

static bool packs_b(const lk_product *p) {
    int64_t worth = p->depth * p->b_step * ELEMENT_BYTES > SMALL_B_BYTES ? ROWS_WORTH_PACKING
                                                                         : 4 * ROWS_WORTH_PACKING;
    return p->transpose_b || (p->b_step > PANEL_COLUMNS && p->rows >= worth);
}

// How many columns of `b` are packed together. A single block of rows needs each panel just once.
static int64_t column_block(const lk_product *p) {
    return lk_min(lk_round_up(p->columns, PANEL_COLUMNS),
                  p->rows > ROW_BLOCK ? COLUMN_BLOCK : PANEL_COLUMNS);
}

static int64_t room_for_b(const lk_product *p) {
    return packs_b(p) ? depth_block(p) * column_block(p) : 0;
}

int64_t lk_product_scratch_bytes(const lk_product *p) {
    int64_t depth = depth_block(p);
    int64_t for_a = packs_a(p) ? lk_min(p->rows, ROW_BLOCK) * spread_step(depth) : 0;
    return (room_for_b(p) + for_a) * ELEMENT_BYTES;
}

static void choose_a(const lk_product *p, lk_panel *panel, int64_t row, int64_t k, element *room) {
    const element *a = p->a + (p->transpose_a ? k * p->a_step + row : row * p->a_step + k);
    bool packs = packs_a(p), across = p->transpose_a && !packs;
    panel->a = packs ? room : a;
    panel->a_row_step = packs ? spread_step(panel->depth) : across ? 1 : p->a_step;
    panel->a_step = across ? p->a_step : 1;
    if (packs && p->transpose_a)
        lk_transpose(room, panel->a_row_step, a, p->a_step, panel->depth, panel->rows);
    else if (packs)
        for (int64_t i = 0; i < panel->rows; i++)
            copy_elements(room + i * panel->a_row_step, a + i * p->a_step, panel->depth);
}

// The block of a matrix that a later step needs, to be asked for over `tiles` tiles.
static lk_stream block_stream(const element *matrix, int64_t step, bool transposed, lk_range rows,
                              lk_range columns, int64_t tiles) {
    lk_range runs = transposed ? columns : rows, along = transposed ? rows : columns;
    int64_t count = runs.end - runs.begin, width = (along.end - along.begin) * ELEMENT_BYTES;
    int64_t pitch = step * ELEMENT_BYTES;
    const char *first = (const char *)(matrix + runs.begin * step + along.begin);
    lk_stream stream = {first, first + count * pitch, lk_ceil_div(count, tiles) * pitch, width,
                        pitch};
    if (width == pitch) stream.pitch = 0, stream.bytes_per_tile = count * pitch / tiles;
    return stream;
}

// The blocks of a product run in the order of depth, columns and rows.
typedef struct {
    lk_range depth, columns, rows;
} block;

// Moves on to the next range of the same length, and says whether it had to start again.
static bool wraps(lk_range *range, int64_t length, int64_t size) {
    range->begin = range->end < size ? range->end : 0;
    range->end = lk_min(range->begin + length, size);
    return range->begin == 0;
}

static int64_t tiles_in(lk_range rows) {
    return lk_max(1, (rows.end - rows.begin - 3) / TILE_ROWS - 1);
}

static lk_stream stream_of_a(const lk_product *p, const block *now, const block *next) {
    bool moves = next->depth.begin != now->depth.begin || next->rows.begin != now->rows.begin;
    if (!moves || next->rows.begin == p->rows || p->rows * p->depth * ELEMENT_BYTES <= CACHED_BYTES)
        return (lk_stream){0};
    int64_t panels = lk_ceil_div(now->columns.end - now->columns.begin, PANEL_COLUMNS);
    return block_stream(p->a, p->a_step, p->transpose_a, next->rows, next->depth,
                        tiles_in(now->rows) * panels);
}

// The panel of `b` after the one at `column`, if that will be its first use.
static lk_stream stream_of_b(const lk_product *p, const block *now, const block *next,
                             int64_t column) {
    column += PANEL_COLUMNS;
    const block *user = column < now->columns.end ? now : next;
    if (user->rows.begin || p->depth * p->columns * ELEMENT_BYTES <= SMALL_B_BYTES)
        return (lk_stream){0};
    if (user == next) column = next->columns.begin;
    lk_range columns = {column, lk_min(column + PANEL_COLUMNS, p->columns)};
    return block_stream(p->b, p->b_step, p->transpose_b, user->depth, columns, tiles_in(now->rows));
}

// Points `panel` at its part of `b`, which the first block of rows packs into `room` if that is
// not NULL.
static void choose_b(const lk_product *p, lk_panel *panel, const block *now, int64_t column,
                     element *room) {
    int64_t k = now->depth.begin, width = lk_round_up(panel->columns, LANES);
    bool is_first = now->rows.begin == 0;
    if (room && is_first && p->transpose_b)
        lk_transpose(room, width, p->b + column * p->b_step + k, p->b_step, panel->columns,
                     panel->depth);
    bool is_packed = room && (!is_first || p->transpose_b);
    panel->b = is_packed ? room : p->b + k * p->b_step + column;
    panel->b_step = is_packed ? width : p->b_step;
    panel->packed_b = is_packed ? NULL : room;
}

// `panel` has its `a`. `packed` is the room for the block's part of `b`, or NULL.
static void multiply_block(const lk_product *p, lk_panel *panel, const block *now,
                           const block *next, element *packed) {
    lk_range columns = now->columns;
    int64_t first = now->rows.begin * p->c_step;
    bool finishes = now->depth.end == p->depth;
    lk_epilogue epilogue;
    panel->epilogue = finishes && lk_has_steps(&p->epilogue) ? &epilogue : NULL;
    lk_stream ahead[3] = {stream_of_a(p, now, next)}, *ahead_b = ahead + (ahead->end != NULL);
    for (int64_t column = columns.begin; column < columns.end; column += PANEL_COLUMNS) {
        panel->columns = lk_min(PANEL_COLUMNS, columns.end - column);
        choose_b(p, panel, now, column, packed);
        if (packed && p->rows > ROW_BLOCK) packed += PANEL_COLUMNS * panel->depth;
        *ahead_b = stream_of_b(p, now, next, column);
        panel->ahead = ahead->end ? ahead : NULL;
        panel->c = p->c + first + column;
        epilogue = lk_epilogue_from(p->epilogue, column, first + column);
        lk_multiply_panel(panel);
    }
    if (finishes)
        lk_activate(&p->epilogue, p->c + first + columns.begin, panel->rows,
                    columns.end - columns.begin, p->c_step);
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

// Where sums are short, writing them is most of the work. Whole rows are then finished a few at a
// time, so that the result is written in order.
static int64_t row_block(const lk_product *p, int64_t depth, int64_t columns) {
    bool in_order = p->rows > ROW_BLOCK && depth * columns * ELEMENT_BYTES <= SMALL_B_BYTES;
    return even_block(p->rows, in_order ? FEW_ROWS : ROW_BLOCK, 24);
}

// One block whose operands are all in the cache, which spares small products the planning.
static void multiply_small(const lk_product *p, element *packed) {
    const block whole = {{0, p->depth}, {0, p->columns}, {0, p->rows}};
    lk_epilogue epilogue = p->epilogue;
    lk_panel panel = {.rows = p->rows,
                      .depth = p->depth,
                      .c_row_step = p->c_step,
                      .accumulate = p->accumulate,
                      .epilogue = lk_has_steps(&epilogue) ? &epilogue : NULL};
    choose_a(p, &panel, 0, 0, NULL);
    for (int64_t column = 0; column < p->columns; column += PANEL_COLUMNS) {
        panel.columns = lk_min(PANEL_COLUMNS, p->columns - column);
        choose_b(p, &panel, &whole, column, packed);
        panel.c = p->c + column;
        lk_multiply_panel(&panel);
        if (panel.epilogue) epilogue = lk_epilogue_from(epilogue, PANEL_COLUMNS, PANEL_COLUMNS);
    }
    lk_activate(&p->epilogue, p->c, p->rows, p->columns, p->c_step);
}

void lk_multiply(const lk_product *p, void *scratch) {
    if (!p->rows || !p->columns) return;
    element *packed = packs_b(p) ? scratch : NULL;
    element *room_for_a = packs_a(p) ? (element *)scratch + room_for_b(p) : NULL;
    if (!room_for_a && p->depth <= DEPTH_BLOCK && p->rows <= ROW_BLOCK &&
        (p->rows + p->depth) * p->columns * ELEMENT_BYTES <= SMALL_B_BYTES) {
        multiply_small(p, packed);
        return;
    }
    int64_t deep = even_block(p->depth, depth_block(p), 16), k = stream_b(p);
    int64_t wide = packed && p->rows > ROW_BLOCK ? column_block(p) : p->columns,
            tall = row_block(p, deep, wide);
    block next = {{k, lk_min(k + deep, p->depth)}, {0, lk_min(wide, p->columns)}, {0, tall}};
    lk_panel panel = {.c_row_step = p->c_step,
                      .fetches_c = p->rows * p->columns * ELEMENT_BYTES > CACHED_BYTES};
    for (bool is_last = false; !is_last;) { // at least once, since an empty sum is still a result
        block now = next;
        is_last = wraps(&next.rows, tall, p->rows) && wraps(&next.columns, wide, p->columns) &&
                  wraps(&next.depth, deep, p->depth);
        if (is_last) next.rows = (lk_range){p->rows, p->rows};
        panel.rows = now.rows.end - now.rows.begin;
        panel.depth = now.depth.end - now.depth.begin;
        panel.accumulate = p->accumulate || now.depth.begin > 0;
        if (now.columns.begin == 0 || tall < p->rows)
            choose_a(p, &panel, now.rows.begin, now.depth.begin, room_for_a);
        multiply_block(p, &panel, &now, &next, packed);
    }
}

enum { ROW_GRAIN = 2, ROWS_WORTH_KEEPING = 96 };

// A thread pays for its tiles, and for bringing in its rows of `a` and its columns of `b`.
int64_t lk_column_parts(int64_t all_rows, int64_t all_columns, int64_t parts) {
    // Most kernels share out rows, so a thread's own rows are the ones in its cache.
    if (all_rows >= parts * ROWS_WORTH_KEEPING) return 1;
    int64_t best = 1, least = INT64_MAX;
    for (int64_t across = 1; across <= parts; across++) {
        if (parts % across) continue;
        int64_t rows = lk_split(all_rows, ROW_GRAIN, 0, parts / across).end;
        int64_t columns = lk_round_up(lk_split(all_columns, LANES, 0, across).end, LANES);
        int64_t cost = rows * columns + 8 * (rows + columns);
        if (cost < least) best = across, least = cost;
    }
    return best;
}

lk_product lk_product_piece(const lk_product *p, int64_t part, int64_t parts) {
    if (parts == 1) return *p;
    int64_t across = lk_column_parts(p->rows, p->columns, parts);
    lk_range rows = lk_split(p->rows, ROW_GRAIN, part / across, parts / across);
    lk_range columns = lk_split(p->columns, LANES, part % across, across);
    lk_product piece = *p;
    piece.rows = rows.end - rows.begin;
    piece.columns = columns.end - columns.begin;
    piece.a += rows.begin * (p->transpose_a ? 1 : p->a_step);
    piece.b += columns.begin * (p->transpose_b ? p->b_step : 1);
    piece.c += rows.begin * p->c_step + columns.begin;
    piece.epilogue = lk_epilogue_from(p->epilogue, columns.begin, piece.c - p->c);
    return piece;
}
