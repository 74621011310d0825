// Backpropagation through time for recurrence.c, from what it recorded.
// Dtypes: float32 float64
#include "support/recurrence.h"

typedef struct {
    recurrence p;
    // The operands, in order. Those that the parameters leave out are NULL. d_x is x's gradient.
    const element *record, *weights, *d_last_h, *d_last_cell, *d_sequence;
    const uint8_t *mask;
    const element *dropout;
    element *d_projected, *d_weights, *d_first_h, *d_cell, *d_bias;
    // The workspace.
    int64_t padded, state_step, deltas_step;
    lk_packed packed; // the weights, transposed
    element *d_h, *spare;
    element *deltas;      // [2, batch]: the gradients of a step's products, on even and odd steps
    element *fed;         // [copies, batch, time, units]: what those products read
    element *d_candidate; // [batch, time, units]: of the third product, where the reset follows it
} job;

static int64_t fed_copies(const recurrence *p) {
    return p->has_dropout ? p->gates : p->cell == GRU_RESET_BEFORE ? 2 : 1;
}

// How many gates from the first share both operands of their weights' gradient.
static int64_t gates_alike(const recurrence *p) {
    return p->has_dropout ? 1 : p->cell >= GRU_RESET_AFTER ? 2 : p->gates;
}

static lk_product weights_product(const recurrence *p, int64_t gates) {
    return (lk_product){
        .rows = p->units,
        .columns = gates * p->units,
        .depth = p->batch * p->steps,
        .a_step = p->units,
        .b_step = p->gates * p->units,
        .c_step = p->gates * p->units,
        .transpose_a = true,
    };
}

static void prepare(recurrence *p, lk_needs *needs) {
    int64_t deltas = spread_step(p->gates * lk_round_up(p->units, LANES));
    int64_t histories = fed_copies(p) + (p->cell == GRU_RESET_AFTER);
    int64_t per_row = 2 * spread_step(p->units) + 2 * deltas + histories * p->steps * p->units;
    needs->shared_bytes =
        (packed_size(p->gates * p->units, p->units) + p->batch * per_row) * ELEMENT_BYTES;
    lk_product product = weights_product(p, p->gates);
    needs->scratch_bytes = lk_product_scratch_bytes(&product);
    needs->nanoseconds = 2 * recurrence_nanoseconds(p);
}

INLINE element *deltas_at(const job *j, int64_t step, int64_t row) {
    return j->deltas + (step % 2 * j->p.batch + row) * j->deltas_step;
}

// One vector of units of one row at one step.
typedef struct {
    int64_t units, padded, left, place;
    const element *record;
    element *deltas, *d_projected;
} spot;

INLINE spot spot_at(const job *j, int64_t step, int64_t row, int64_t unit) {
    const recurrence *p = &j->p;
    return (spot){
        .units = p->units,
        .padded = j->padded,
        .left = p->units - unit,
        .place = place_of(p, row, step) * p->units + unit,
        .record = j->record + (step * p->batch + row) * p->planes * p->units + unit,
        .deltas = deltas_at(j, step, row) + unit,
        .d_projected = j->d_projected + place_of(p, row, step) * p->gates * p->units + unit,
    };
}

INLINE vec recalled(const spot *s, int plane) {
    return vload_up_to(s->record + plane * s->units, s->left);
}

INLINE void set_delta(const spot *s, int gate, vec delta) {
    vstore(s->deltas + gate * s->padded, delta);
    vstore_up_to(s->d_projected + gate * s->units, delta, s->left);
}

INLINE void set_candidate_delta(const job *j, const spot *s, vec delta) {
    vstore(s->deltas + 2 * s->padded, delta);
    vstore_up_to(j->d_candidate + s->place, delta, s->left);
}

INLINE void undo_lstm(const recurrence *p, const spot *s, vec d_h, element *d_cell_at) {
    vec input = recalled(s, INPUT_GATE), forget = recalled(s, FORGET_GATE);
    vec candidate = recalled(s, CANDIDATE), output = recalled(s, OUTPUT_GATE);
    vec before = recalled(s, PREVIOUS_CELL);
    vec shown = activate(p->activation, vfma(forget, before, input * candidate));
    vec d_cell = vload_up_to(d_cell_at, s->left) + d_h * output * slope(p->activation, shown);
    set_delta(s, 0, d_cell * candidate * slope(p->gate_activation, input));
    set_delta(s, 1, d_cell * before * slope(p->gate_activation, forget));
    set_delta(s, 2, d_cell * input * slope(p->activation, candidate));
    set_delta(s, 3, d_h * shown * slope(p->gate_activation, output));
    vstore_up_to(d_cell_at, d_cell * forget, s->left);
}

// Gives the part of the gradient that reaches the previous h past the products.
INLINE vec undo_gru(const job *j, const spot *s, vec d_h) {
    const recurrence *p = &j->p;
    vec update = recalled(s, UPDATE_GATE), candidate = recalled(s, CANDIDATE);
    vec delta = d_h * (1 - update) * slope(p->activation, candidate);
    set_delta(s, 0, d_h * (recalled(s, PREVIOUS) - candidate) * slope(p->gate_activation, update));
    set_delta(s, 2, delta);
    if (p->cell == GRU_RESET_AFTER) {
        vec reset = recalled(s, RESET_GATE);
        set_delta(s, 1,
                  delta * recalled(s, RECURRENT_CANDIDATE) * slope(p->gate_activation, reset));
        set_candidate_delta(j, s, delta * reset);
    }
    return d_h * update;
}

INLINE void recall_fed(const job *j, const spot *s, int64_t row, int64_t unit) {
    const recurrence *p = &j->p;
    vec h = recalled(s, PREVIOUS);
    for (int64_t copy = 0, copies = fed_copies(p); copy < copies; copy++) {
        if (p->cell == GRU_RESET_BEFORE && copy == copies - 1) h *= recalled(s, RESET_GATE);
        vstore_up_to(j->fed + copy * p->batch * p->steps * p->units + s->place,
                     dropped(p, j->dropout, h, copy, row, unit), s->left);
    }
}

static void undo_gates(const job *restrict j, int64_t step, lk_range rows, lk_range units) {
    const recurrence *p = &j->p;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        bool live = is_live(p, j->mask, row, step);
        for (int64_t unit = units.begin; unit < units.end; unit += LANES) {
            spot s = spot_at(j, step, row, unit);
            element *d_h_at = j->d_h + row * j->state_step + unit;
            vec d_h = vload(d_h_at), passed = vsplat(0);
            if (step > 0) {
                spot next = spot_at(j, step - 1, row, unit);
                prefetch_planes(next.record, p->planes, p->units);
                prefetch_planes(next.d_projected, p->gates, p->units);
                prefetch_planes(j->fed + next.place, 1, 0);
            }
            if (j->d_sequence && (live || !p->zero_masked))
                d_h +=
                    vload_up_to(j->d_sequence + (row * p->steps + step) * p->units + unit, s.left);
            if (!live) {
                for (int gate = 0; gate < p->gates; gate++) set_delta(&s, gate, vsplat(0));
                if (j->d_candidate) set_candidate_delta(j, &s, vsplat(0));
                passed = d_h;
            } else if (p->cell == LSTM) {
                undo_lstm(p, &s, d_h, j->d_cell + row * p->units + unit);
            } else if (p->cell == SIMPLE) {
                set_delta(&s, 0, d_h * slope(p->activation, recalled(&s, RESULT)));
            } else {
                passed = undo_gru(j, &s, d_h);
            }
            vstore(d_h_at, passed);
            recall_fed(j, &s, row, unit);
        }
    }
}

// Adds the gradient of what one gate's product read to d_h. If that was reset * h, the reset
// gate's delta follows from it too.
static void undo_product(const job *j, int64_t step, lk_range rows, lk_range units, int64_t gate) {
    const recurrence *p = &j->p;
    bool was_reset = p->cell == GRU_RESET_BEFORE && gate == 2, direct = !j->dropout && !was_reset;
    lk_panel panel = {
        .rows = rows.end - rows.begin,
        .depth = p->units,
        .a = deltas_at(j, step, rows.begin) + gate * j->padded,
        .a_row_step = j->deltas_step,
        .a_step = 1,
        .c = (direct ? j->d_h : j->spare) + rows.begin * j->state_step,
        .c_row_step = j->state_step,
        .accumulate = direct,
    };
    multiply_packed(panel, &j->packed, gate * p->units,
                    (lk_range){units.begin, lk_round_up(units.end, LANES)});
    for (int64_t row = rows.begin; !direct && row < rows.end; row++) {
        for (int64_t unit = units.begin; unit < units.end; unit += LANES) {
            int64_t at = row * j->state_step + unit;
            vec d_fed = dropped(p, j->dropout, vload(j->spare + at), gate, row, unit);
            if (was_reset) {
                spot s = spot_at(j, step, row, unit);
                vec reset = recalled(&s, RESET_GATE);
                set_delta(&s, 1, d_fed * recalled(&s, PREVIOUS) * slope(p->gate_activation, reset));
                d_fed *= reset;
            }
            vstore(j->d_h + at, vload(j->d_h + at) + d_fed);
        }
    }
}

static void run_block(const job *j, portion mine, lk_worker *worker) {
    const recurrence *p = &j->p;
    int64_t first = mine.units.begin, count = mine.units.end - first;
    for (int64_t row = mine.rows.begin; row < mine.rows.end; row++) {
        int64_t at = row * p->units + first;
        element *d_h = j->d_h + row * j->state_step + first;
        fill_elements(d_h, 0, lk_round_up(count, LANES));
        copy_elements(d_h, j->d_last_h + at, count);
        if (j->d_cell) copy_elements(j->d_cell + at, j->d_last_cell + at, count);
    }
    for (int64_t step = p->steps - 1; step >= 0; step--) {
        lk_range live = live_rows(p, j->mask, mine.rows, step);
        undo_gates(j, step, mine.rows, mine.units);
        if (mine.meets) lk_barrier(worker);
        for (int64_t gate = p->gates - 1; gate >= 0; gate--) {
            undo_product(j, step, live, mine.units, gate);
            if (mine.meets && p->cell == GRU_RESET_BEFORE && gate == 2) lk_barrier(worker);
        }
    }
    for (int64_t row = mine.rows.begin; row < mine.rows.end; row++)
        copy_elements(j->d_first_h + row * p->units + first, j->d_h + row * j->state_step + first,
                      count);
}

static void sum_columns(element *sums, const lk_product *product, const lk_worker *worker) {
    lk_range mine = lk_share(product->columns, 16, worker);
    fill_elements(sums + mine.begin, 0, mine.end - mine.begin);
    for (int64_t row = 0; row < product->depth; row++) {
        const element *values = product->b + row * product->b_step;
        for (int64_t i = mine.begin, left; (left = mine.end - i) > 0; i += LANES)
            vstore_up_to(sums + i, vload_up_to(sums + i, left) + vload_up_to(values + i, left),
                         left);
    }
}

// With every step's deltas known, the weights' gradient is a few large products.
static void sum_over_time(const job *j, const lk_worker *worker) {
    const recurrence *p = &j->p;
    for (int64_t gate = 0, span; gate < p->gates; gate += span) {
        span = gate == 0 ? gates_alike(p) : 1;
        lk_product product = weights_product(p, span);
        product.a = j->fed + lk_min(gate, fed_copies(p) - 1) * product.depth * p->units;
        product.b = j->d_projected + gate * p->units;
        product.c = j->d_weights + gate * p->units;
        if (j->d_candidate && gate == 2) product.b = j->d_candidate, product.b_step = p->units;
        if (j->d_bias) sum_columns(j->d_bias + gate * p->units, &product, worker);
        product = lk_product_piece(&product, worker->thread, worker->threads);
        lk_multiply(&product, worker->scratch);
    }
}

static void run(const recurrence *p, void *const *operands, lk_worker *worker) {
    job j = {.p = *p, .padded = lk_round_up(p->units, LANES), .state_step = spread_step(p->units)};
    j.record = take(&operands, true);
    j.weights = take(&operands, true);
    j.d_last_h = take(&operands, true);
    j.d_last_cell = take(&operands, p->cell == LSTM);
    j.d_sequence = take(&operands, p->has_sequence);
    j.mask = take(&operands, p->has_mask);
    j.dropout = take(&operands, p->has_dropout);
    j.d_projected = take(&operands, true);
    j.d_weights = take(&operands, true);
    j.d_first_h = take(&operands, true);
    j.d_cell = take(&operands, p->cell == LSTM);
    j.d_bias = take(&operands, p->has_bias);

    element *room = worker->shared;
    int64_t depth = p->gates * p->units;
    j.deltas_step = spread_step(p->gates * j.padded);
    j.packed = packed_at(carve(&room, packed_size(depth, p->units)), depth, p->units);
    j.d_h = carve(&room, p->batch * j.state_step);
    j.spare = carve(&room, p->batch * j.state_step);
    j.deltas = carve(&room, 2 * p->batch * j.deltas_step);
    j.fed = carve(&room, fed_copies(p) * p->batch * p->steps * p->units);
    j.d_candidate = p->cell == GRU_RESET_AFTER ? room : NULL;

    lk_range rows = lk_share(depth, 16, worker);
    pack(&j.packed, rows, (lk_range){0, p->units}, j.weights + rows.begin, depth, true);
    lk_barrier(worker);
    portion mine = portion_of(p, worker);
    for (int64_t block = 0; block < blocks_of(mine.rows); block++)
        run_block(&j, block_of(mine, block), worker);
    lk_barrier(worker);
    sum_over_time(&j, worker);
}

LK_KERNEL(recurrence_gradient, recurrence, prepare, run);
