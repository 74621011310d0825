// The gradient of a convolution's weights and bias by Winograd's algorithm: at each position, a
// product of the transformed source and gradient whose sum runs over tiles.
// Dtypes: float32 float64
#include "support/partials.h"
#include "support/winograd.h"

// Operands: the source, the target's gradient, its gate if there is one, then the two results.
// The tiling has one phase. A block is `tall` tiles, DEEP source channels and one panel.
LK_PARAMS(winograd_gradient, int64_t has_gate, parts, tall, tiling[];);

enum { TALLEST = 128, DEEP = 16, PARTIALS_BYTES = 4 << 20 };

typedef struct {
    const winograd_gradient *p;
    const lk_tiling *t;
    const element *source, *gradient, *gate;
    element *weights, *bias;                  // this part's sums
    lk_matrices sources, gradients, products; // `gradients` is the first panel's
} job;

static int64_t weights_size(const lk_tiling *t) {
    return t->taps * t->source_channels * t->target_channels;
}

// Lays a thread's scratch out from `room`, and gives its size.
static int64_t lay_out(job *j, element *room) {
    int64_t tall = j->p->tall, step = spread_step(DEEP);
    j->sources = (lk_matrices){room, spread_step(tall * step), step};
    j->products = (lk_matrices){room, spread_step(DEEP * PANEL_COLUMNS), PANEL_COLUMNS};
    j->gradients = (lk_matrices){room, spread_step(tall * PANEL_COLUMNS), PANEL_COLUMNS};
    int64_t products_at = POSITIONS * j->sources.pitch;
    int64_t gradients_at = products_at + POSITIONS * j->products.pitch;
    if (room) j->products.values += products_at, j->gradients.values += gradients_at;
    return gradients_at +
           POSITIONS * j->gradients.pitch * lk_ceil_div(j->t->target_channels, PANEL_COLUMNS);
}

static void prepare(winograd_gradient *p, lk_needs *needs) {
    const lk_tiling *t = (const lk_tiling *)p->tiling;
    int64_t tiles = lk_tile_count(t),
            bytes = lk_part_size(weights_size(t), t->target_channels) * ELEMENT_BYTES;
    p->parts = lk_parts_up_to(lk_min(lk_min(64, tiles / TALLEST), PARTIALS_BYTES / bytes));
    p->tall = lk_max(1, even_block(lk_ceil_div(tiles, p->parts),
                                   lk_rows_to_keep(TALLEST, POSITIONS * t->target_channels), 1));
    job j = {.p = p, .t = t};
    needs->scratch_bytes = lay_out(&j, NULL) * ELEMENT_BYTES;
    needs->shared_bytes = p->parts > 1 ? p->parts * bytes : 0;
    needs->nanoseconds =
        (double)(t->most_pieces * POSITIONS) *
        lk_product_nanoseconds(t->source_channels + 8, t->target_channels + 8, tiles);
}

INLINE vec load_gradient(const job *j, int64_t at, int64_t c, bool is_inside, int64_t left,
                         vec *total) {
    if (!is_inside && at < 0) return vsplat(0);
    vec value = vload_up_to(j->gradient + at + c, left);
    if (j->gate) value = vselect(vload_up_to(j->gate + at + c, left) > 0, value, vsplat(0));
    *total += value;
    return value;
}

// Also adds the tile to the bias's gradient.
INLINE void transform_tile(const job *work, element *to, const lk_square *s, int64_t c,
                           bool is_inside, int64_t left) {
    vec totals[TILE] = {0};
    int64_t pitch = work->gradients.pitch;
    TRANSFORM_SQUARE(
        transform_gradient, TILE, POINTS,
        load_gradient(work, s->lines[i] + s->columns[j], c, is_inside, left, totals + j),
        store_points(&to, pitch, results);)
    vec total = (totals[0] + totals[1]) + (totals[2] + totals[3]);
    vstore_up_to(work->bias + c, vload_up_to(work->bias + c, left) + total, left);
}

static element *panel_of(const job *j, int64_t column) {
    return j->gradients.values + column / PANEL_COLUMNS * POSITIONS * j->gradients.pitch;
}

static void transform_gradients(const job *j, lk_range tiles, lk_range columns) {
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        lk_square square;
        lk_find_square(&square, j->t, tile, j->t->table->origin, false);
        for (int64_t c = columns.begin; c < columns.end; c += LANES) {
            uint64_t column = (uint64_t)(c - columns.begin);
            element *to =
                panel_of(j, column) + (tile - tiles.begin) * PANEL_COLUMNS + column % PANEL_COLUMNS;
            lk_square *s = &square;
            OPAQUE(s);
            if (s->is_inside && c + LANES <= columns.end)
                transform_tile(j, to, s, c, true, LANES);
            else
                transform_tile(j, to, s, c, false, columns.end - c);
        }
    }
}

INLINE void add_to_taps(element *const *taps, int64_t at, const vec *results, bool starts,
                        int64_t left) {
    UNROLLED for (int i = 0; i < TAPS; i++) {
        if (!taps[i]) continue;
        vstore_up_to(taps[i] + at,
                     starts ? results[i] : vload_up_to(taps[i] + at, left) + results[i], left);
    }
}

// One panel of a piece's weights, from the transformed source of `depth` and its gradient.
static void add_block(const job *work, const lk_piece *piece, lk_range depth, int64_t column,
                      int64_t count, const element *gradients, int64_t tiles, bool starts) {
    const lk_tiling *t = work->t;
    int64_t rows = depth.end - depth.begin, step = t->target_channels, pitch = work->products.pitch;
    element *taps[TAPS * TAPS];
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        int64_t row = piece->taps[tap] * t->source_channels + depth.begin;
        taps[tap] = piece->taps[tap] < 0 ? NULL : work->weights + row * step + column;
    }
    lk_panel panel = {.rows = rows,
                      .columns = lk_round_up(count, LANES),
                      .a_row_step = 1,
                      .a_step = work->sources.step,
                      .b_step = PANEL_COLUMNS,
                      .c_row_step = PANEL_COLUMNS};
    for (int64_t position = 0; position < POSITIONS; position++) {
        element *tap = taps[position / SHARES_OF_A_TAP];
        for (int64_t k = position % SHARES_OF_A_TAP; tap && k < rows; k += SHARES_OF_A_TAP)
            lk_fetch_run(tap + k * step, count * ELEMENT_BYTES);
        panel.depth = piece->positions >> position & 1 ? tiles : 0;
        panel.a = work->sources.values + position * work->sources.pitch;
        panel.b = gradients + position * work->gradients.pitch;
        panel.c = work->products.values + position * pitch;
        lk_multiply_panel(&panel);
    }
    for (int64_t k = 0; k < rows; k++) {
        for (int64_t c = 0; c < count; c += LANES) {
            const element *from = work->products.values + k * PANEL_COLUMNS + c;
            TRANSFORM_SQUARE(
                recover_taps, POINTS, TAPS, load_point(&from, pitch),
                add_to_taps(taps + j * TAPS, k * step + c, results, starts, count - c);)
        }
    }
}

static void sum_part(const job *j, lk_range part, lk_range columns) {
    const lk_tiling *t = j->t;
    fill_elements(j->bias + columns.begin, 0, columns.end - columns.begin);
    int64_t tile = part.begin;
    do { // at least once, since an empty sum is still a result
        lk_range tiles = {tile, lk_min(tile + j->p->tall, part.end)};
        transform_gradients(j, tiles, columns);
        for (int64_t i = 0; i < t->most_pieces; i++) {
            const lk_piece *piece = lk_pieces_of(t, t->table) + i;
            for (int64_t k = 0; k < t->source_channels; k += DEEP) {
                lk_range depth = {k, lk_min(k + DEEP, t->source_channels)};
                lk_transform_sources(&j->sources, t, piece, j->source, tiles, depth);
                for (int64_t c = columns.begin; c < columns.end; c += PANEL_COLUMNS)
                    add_block(j, piece, depth, c, lk_min(PANEL_COLUMNS, columns.end - c),
                              panel_of(j, c - columns.begin), tiles.end - tile, tile == part.begin);
            }
        }
    } while ((tile += j->p->tall) < part.end);
}

static void run(const winograd_gradient *p, void *const *operands, lk_worker *worker) {
    const lk_tiling *t = (const lk_tiling *)p->tiling;
    job j = {p, t, operands[0], operands[1], .gate = p->has_gate ? operands[2] : NULL};
    lay_out(&j, worker->scratch);
    void *const *results = operands + 2 + p->has_gate;
    lk_sums sums = {p->parts, weights_size(t), t->target_channels, results[0], results[1]};
    for (lk_portion mine = lk_first_portion(&sums, worker);
         lk_next_portion(&mine, &sums, worker);) {
        j.weights = mine.weights, j.bias = mine.bias;
        sum_part(&j, lk_split(lk_tile_count(t), 1, mine.part, p->parts), mine.columns);
    }
    lk_add_portions(&sums, worker);
}

LK_KERNEL(winograd_weights, winograd_gradient, prepare, run);
