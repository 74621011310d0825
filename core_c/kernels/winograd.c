// Convolution and its transpose by Winograd's algorithm: a matrix product at each position of a
// transformed tile. Weights are transformed a block at a time, just before their use. Keeping them
// between calls would take four times their memory, and reading that costs more than making it.
// Dtypes: float32 float64
#include "support/winograd.h"

// Operands: the source, the weights, the epilogue's, the target. A block is `tall` tiles, `deep`
// source channels and `wide` target channels. With `keeps_weights`, a thread transforms them all
// once for all its blocks of tiles.
LK_PARAMS(winograd, LK_EPILOGUE_FIELDS int64_t transposed, tall, deep, wide, keeps_weights,
          tiling[];);

#define ALL_POSITIONS (((int64_t)1 << POSITIONS) - 1)
enum {
    TALLEST = 48,
    DEEPEST = 128,
    KEPT_BYTES = 5 << 20,
    WIDEST = 64,
    GATHERED_ROWS = 8,
    GATHERED_PITCH = GATHERED_ROWS * WIDEST + 16
};

INLINE void transform_tile(element *to, int64_t pitch, const element *source, const lk_square *s,
                           bool is_inside, int64_t left) {
    TRANSFORM_SQUARE(transform_source, POINTS, POINTS,
                     is_inside || s->lines[i] + s->columns[j] >= 0
                         ? vload_up_to(source + s->lines[i] + s->columns[j], left)
                         : vsplat(0),
                     store_points(&to, pitch, results);)
}

void lk_transform_sources(const lk_matrices *to, const lk_tiling *t, const lk_piece *piece,
                          const element *source, lk_range tiles, lk_range channels) {
    int64_t count = channels.end - channels.begin, pitch = to->pitch;
    source += channels.begin;
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        lk_square square;
        lk_find_square(&square, t, tile, piece->origin, true);
        element *row = to->values + (tile - tiles.begin) * to->step;
        int64_t c = 0;
        for (; c + LANES <= count; c += LANES) {
            lk_square *s = &square;
            OPAQUE(s); // or its 36 offsets are worked out ahead, and spilled
            if (s->is_inside)
                transform_tile(row + c, pitch, source + c, s, true, LANES);
            else
                transform_tile(row + c, pitch, source + c, s, false, LANES);
        }
        if (c < count) transform_tile(row + c, pitch, source + c, &square, false, count - c);
    }
}

typedef struct {
    const winograd *p;
    const lk_tiling *t;
    const element *source, *weights;
    element *target;
    lk_epilogue epilogue;
    lk_matrices sources, sums; // the first block of the first piece, and the only block
    element *factors, *gathered;
} job;

static int64_t depth_blocks(const winograd *p) {
    return lk_ceil_div(((const lk_tiling *)p->tiling)->source_channels, p->deep);
}

static int64_t factors_pitch(const winograd *p) { return spread_step(p->deep * p->wide); }

static int64_t factors_size(const winograd *p) {
    const lk_tiling *t = (const lk_tiling *)p->tiling;
    int64_t blocks = t->most_pieces * depth_blocks(p) * lk_ceil_div(t->target_channels, p->wide);
    return POSITIONS * factors_pitch(p) * (p->keeps_weights ? blocks : 1);
}

// Lays a thread's scratch out from `room`, and gives its size.
static int64_t lay_out(job *j, element *room) {
    const winograd *p = j->p;
    j->sources = (lk_matrices){.pitch = spread_step(p->tall * p->deep), .step = p->deep};
    j->sums = (lk_matrices){.pitch = spread_step(p->tall * p->wide), .step = p->wide};
    element **parts[] = {&j->sources.values, &j->sums.values, &j->factors, &j->gathered};
    int64_t sizes[] = {POSITIONS * j->sources.pitch * depth_blocks(p) * j->t->most_pieces,
                       POSITIONS * j->sums.pitch, factors_size(p), TAPS * TAPS * GATHERED_PITCH};
    int64_t total = 0;
    for (int i = 0; i < 4; total += sizes[i++])
        if (room) *parts[i] = room + total;
    return total;
}

static void prepare(winograd *p, lk_needs *needs) {
    const lk_tiling *t = (const lk_tiling *)p->tiling;
    int64_t tiles = lk_tile_count(t), columns = lk_round_up(t->target_channels, LANES);
    int64_t all = POSITIONS * t->most_pieces * t->source_channels * columns * ELEMENT_BYTES;
    p->tall =
        lk_rows_to_keep(lk_min(tiles, TALLEST), POSITIONS * t->most_pieces * t->source_channels);
    p->keeps_weights = all <= KEPT_BYTES && tiles > TALLEST;
    // Few tiles use each transformed weight so little that it must still be near when they do.
    int64_t deepest = tiles < 16 ? DEEPEST / 4 : DEEPEST;
    p->deep = lk_round_up(even_block(t->source_channels, deepest, LANES), LANES);
    p->wide = lk_min(columns, WIDEST);
    job j = {.p = p, .t = t};
    needs->scratch_bytes =
        lk_epilogue_bytes(p, t->target_channels) + lay_out(&j, NULL) * ELEMENT_BYTES;
    needs->nanoseconds = (double)(t->phases * t->most_pieces * POSITIONS) *
                         lk_product_nanoseconds(tiles + 3, columns + 8, t->source_channels);
}

// Transforms `rows` gathered rows of `count` columns. Each position's matrix is laid out as panels.
static void transform_rows(const job *work, element *factors, int64_t first_row, int64_t rows,
                           int64_t count) {
    int64_t pitch = factors_pitch(work->p), deep = work->p->deep;
    for (int64_t panel = 0; panel < count; panel += PANEL_COLUMNS) {
        int64_t width = lk_min(PANEL_COLUMNS, lk_round_up(count - panel, LANES));
        element *next = factors + panel * deep + first_row * width;
        for (int64_t k = 0; k < rows; k++) {
            const element *from = work->gathered + k * WIDEST + panel;
            for (const element *end = from + width; from < end; from += LANES, next += LANES) {
                element *to = next;
                TRANSFORM_SQUARE(transform_taps, TAPS, POINTS,
                                 vload(from + (i * TAPS + j) * GATHERED_PITCH),
                                 store_points(&to, pitch, results);)
            }
        }
    }
}

// A block of a piece's weights.
typedef struct {
    const lk_piece *piece;
    lk_range depth, columns;
} block;

// Where a tap's part of a block starts, and how far apart its stored rows are.
static const element *weights_of(const job *j, const block *b, int tap, int64_t *step) {
    const lk_tiling *t = j->t;
    bool transposed = j->p->transposed;
    *step = transposed ? t->source_channels : t->target_channels;
    if (b->piece->taps[tap] < 0) return NULL;
    const element *matrix =
        j->weights + b->piece->taps[tap] * t->source_channels * t->target_channels;
    return transposed ? matrix + b->columns.begin * *step + b->depth.begin
                      : matrix + b->depth.begin * *step + b->columns.begin;
}

// The taps lie far apart and compete for the same cache sets, so a few rows of each are gathered.
static void transform_weights(const job *j, const block *b, element *factors) {
    int64_t depth = b->depth.end - b->depth.begin, count = b->columns.end - b->columns.begin, step;
    if (count % LANES || b->piece->positions != ALL_POSITIONS)
        fill_elements(j->gathered, 0, TAPS * TAPS * GATHERED_PITCH);
    for (int64_t k = 0; k < depth; k += GATHERED_ROWS) {
        int64_t rows = lk_min(GATHERED_ROWS, depth - k);
        for (int tap = 0; tap < TAPS * TAPS; tap++) {
            const element *from = weights_of(j, b, tap, &step);
            element *to = j->gathered + tap * GATHERED_PITCH;
            if (from && j->p->transposed)
                lk_transpose(to, WIDEST, from + k, step, count, rows);
            else if (from)
                for (int64_t i = 0; i < rows; i++)
                    copy_elements(to + i * WIDEST, from + (k + i) * step, count);
        }
        transform_rows(j, factors, k, rows, count);
    }
}

// Asks for the share of a block's weights that goes with one position.
static void fetch_weights(const job *j, const block *b, int64_t part) {
    lk_range runs = j->p->transposed ? b->columns : b->depth,
             along = j->p->transposed ? b->depth : b->columns;
    int64_t count = runs.end - runs.begin, step;
    const element *first = weights_of(j, b, (int)(part / SHARES_OF_A_TAP), &step);
    for (int64_t run = part % SHARES_OF_A_TAP; first && run < count; run += SHARES_OF_A_TAP)
        lk_fetch_run(first + run * step, (along.end - along.begin) * ELEMENT_BYTES);
}

// Adds a block's products to the sums. Those at positions that are not `begun` start here.
static void multiply_block(const job *j, const block *b, const block *next, int64_t tiles,
                           const element *sources, const element *factors, int64_t begun) {
    int64_t count = lk_round_up(b->columns.end - b->columns.begin, LANES);
    lk_panel panel = {.rows = tiles,
                      .depth = b->depth.end - b->depth.begin,
                      .a_row_step = j->sources.step,
                      .a_step = 1,
                      .c_row_step = j->sums.step};
    for (int64_t position = 0; position < POSITIONS; position++) {
        if (next) fetch_weights(j, next, position);
        if (!(b->piece->positions >> position & 1)) continue;
        panel.a = sources + position * j->sources.pitch;
        panel.accumulate = begun >> position & 1;
        for (int64_t c = 0; c < count; c += PANEL_COLUMNS) {
            panel.b_step = panel.columns = lk_min(PANEL_COLUMNS, count - c);
            panel.b = factors + position * factors_pitch(j->p) + c * j->p->deep;
            panel.c = j->sums.values + position * j->sums.pitch + c;
            lk_multiply_panel(&panel);
        }
    }
}

// A line of a tile. Pixels outside the image repeat the first one's offset, and are not stored.
INLINE void finish_line(const job *j, vec *results, const lk_square *s, int line, int64_t c,
                        bool is_inside, int64_t left) {
    if (!is_inside && s->lines[line] < 0) return;
    int64_t at[TILE];
    UNROLLED for (int i = 0; i < TILE; i++) at[i] =
        s->lines[line] + s->columns[is_inside || s->columns[i] >= 0 ? i : 0];
    lk_finish_vectors(&j->epilogue, results, at, TILE, c, left);
    UNROLLED for (int i = 0; i < TILE; i++) {
        if (is_inside || s->columns[i] >= 0) vstore_up_to(j->target + at[i] + c, results[i], left);
    }
}

INLINE void finish_tile(const job *work, const element *sums, const lk_square *s, int64_t c,
                        bool is_inside, int64_t left) {
    int64_t pitch = work->sums.pitch;
    TRANSFORM_SQUARE(recover_results, POINTS, TILE, load_point(&sums, pitch),
                     finish_line(work, results, s, j, c, is_inside, left);)
}

static void finish_tiles(const job *j, const lk_phase *phase, lk_range tiles, lk_range columns) {
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        lk_square square;
        lk_find_square(&square, j->t, tile, phase->origin, false);
        if (square.columns[0] < 0) continue; // a later phase can have fewer pixels
        const element *sums = j->sums.values + (tile - tiles.begin) * j->sums.step;
        for (int64_t c = columns.begin; c < columns.end; c += LANES, sums += LANES) {
            lk_square *s = &square;
            OPAQUE(s);
            if (s->is_inside && c + LANES <= columns.end)
                finish_tile(j, sums, s, c, true, LANES);
            else
                finish_tile(j, sums, s, c, false, columns.end - c);
        }
        for (int i = 0; j->epilogue.activation && i < TILE * TILE; i++) {
            int64_t at = square.lines[i / TILE] + square.columns[i % TILE];
            if (at >= 0)
                lk_activate(&j->epilogue, j->target + at + columns.begin, 1,
                            columns.end - columns.begin, 0);
        }
    }
}

// The `index`-th block of a phase's weights for these columns. Depth counts fastest, then pieces.
static block block_at(const job *j, const lk_phase *phase, lk_range columns, int64_t index) {
    int64_t blocks = depth_blocks(j->p), k = index % blocks * j->p->deep;
    int64_t column = columns.begin + index / blocks / phase->pieces * j->p->wide;
    return (block){lk_pieces_of(j->t, phase) + index / blocks % phase->pieces,
                   {k, lk_min(k + j->p->deep, j->t->source_channels)},
                   {column, lk_min(column + j->p->wide, columns.end)}};
}

static void convolve_tiles(const job *j, const lk_phase *phase, lk_range tiles, lk_range columns,
                           bool has_factors) {
    int64_t steps = phase->pieces * depth_blocks(j->p), size = POSITIONS * j->sources.pitch;
    int64_t count = steps * lk_ceil_div(columns.end - columns.begin, j->p->wide), begun = 0;
    for (int64_t index = 0; index < count; index++) {
        block b = block_at(j, phase, columns, index), next = block_at(j, phase, columns, index + 1);
        lk_matrices sources = j->sources;
        sources.values += index % steps * size;
        if (index < steps) lk_transform_sources(&sources, j->t, b.piece, j->source, tiles, b.depth);
        element *factors =
            j->factors + j->p->keeps_weights * index * POSITIONS * factors_pitch(j->p);
        if (!has_factors) transform_weights(j, &b, factors);
        multiply_block(j, &b, has_factors || index + 1 == count ? NULL : &next,
                       tiles.end - tiles.begin, sources.values, factors, begun);
        begun |= b.piece->positions;
        if ((index + 1) % steps) continue;
        for (int64_t position = 0; position < POSITIONS; position++)
            if (!(begun >> position & 1))
                fill_elements(j->sums.values + position * j->sums.pitch, 0,
                              (tiles.end - tiles.begin) * j->sums.step);
        finish_tiles(j, phase, tiles, b.columns);
        begun = 0;
    }
}

static void run(const winograd *p, void *const *operands, lk_worker *worker) {
    const lk_tiling *t = (const lk_tiling *)p->tiling;
    job j = {p, t, operands[0], .weights = operands[1]};
    char *scratch = worker->scratch;
    j.target = lk_read_epilogue(&j.epilogue, p, operands, t->target_channels, &scratch);
    lay_out(&j, (element *)scratch);

    int64_t across = lk_column_parts(lk_tile_count(t), t->target_channels, worker->threads);
    lk_range columns = lk_split(t->target_channels, LANES, worker->thread % across, across);
    lk_range mine =
        lk_split(lk_tile_count(t), 1, worker->thread / across, worker->threads / across);
    int64_t tall = lk_min(p->tall, even_block(mine.end - mine.begin, p->tall, 6));
    for (const lk_phase *phase = t->table; phase < t->table + t->phases; phase++)
        for (int64_t tile = mine.begin; tile < mine.end; tile += tall)
            convolve_tiles(&j, phase, (lk_range){tile, lk_min(tile + tall, mine.end)}, columns,
                           p->keeps_weights && tile > mine.begin);
}

LK_KERNEL(winograd, winograd, prepare, run);
