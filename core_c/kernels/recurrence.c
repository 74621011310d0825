// SimpleRNN, LSTM and GRU over a whole sequence, from inputs that are already projected.
// Dtypes: float32 float64
#include "support/recurrence.h"

// With fewer rows than this in the whole sequence, the weights are read where they are.
enum { ROWS_WORTH_PACKING = 8 };

typedef struct {
    recurrence p;
    // The operands, in order. Those that the parameters leave out are NULL.
    const element *projected, *weights, *first_h, *first_cell, *bias;
    const uint8_t *mask;
    const element *dropout;
    element *h, *cell, *sequence, *record;
    // The workspace. Each gate's columns there start on a whole vector, `padded` apart.
    int64_t padded, fed_step, sums_step;
    lk_packed packed;
    element *fed; // [2, gates, batch]: h as each gate's product reads it, on even and odd steps
    element *sums;
} job;

static void prepare(recurrence *p, lk_needs *needs) {
    int64_t columns = p->gates * lk_round_up(p->units, LANES);
    int64_t per_row = 2 * p->gates * spread_step(p->units) + spread_step(columns);
    needs->shared_bytes = (packed_size(p->units, columns) + p->batch * per_row) * ELEMENT_BYTES;
    needs->nanoseconds = recurrence_nanoseconds(p);
}

static bool packs(const recurrence *p) { return p->batch * p->steps >= ROWS_WORTH_PACKING; }

INLINE element *fed_at(const job *j, int64_t step, int64_t gate, int64_t row) {
    return j->fed + ((step % 2 * j->p.gates + gate) * j->p.batch + row) * j->fed_step;
}

// Makes `h` the state that `step` starts from.
INLINE void feed(const job *j, vec h, int64_t step, int64_t row, int64_t unit) {
    vstore_up_to(j->h + row * j->p.units + unit, h, j->p.units - unit);
    for (int64_t gate = 0; gate < (j->dropout ? j->p.gates : 1); gate++)
        vstore(fed_at(j, step, gate, row) + unit, dropped(&j->p, j->dropout, h, gate, row, unit));
}

static void multiply_in_place(const job *j, lk_panel panel, int64_t gate, lk_range units) {
    element *c = panel.c + gate * j->padded;
    panel.b_step = j->p.gates * j->p.units;
    for (int64_t unit = units.begin; unit < units.end; unit += PANEL_COLUMNS) {
        panel.columns = lk_min(PANEL_COLUMNS, units.end - unit);
        panel.b = j->weights + gate * j->p.units + unit;
        panel.c = c + unit;
        lk_multiply_panel(&panel);
    }
}

// sums = fed @ weights for some gates, which all read the first one's copy unless there is dropout.
static void multiply_gates(const job *j, int64_t step, lk_range rows, lk_range units,
                           lk_range gates) {
    if (rows.begin == rows.end) return;
    lk_panel panel = {
        .rows = rows.end - rows.begin,
        .depth = j->p.units,
        .a_row_step = j->fed_step,
        .a_step = 1,
        .c = j->sums + rows.begin * j->sums_step,
        .c_row_step = j->sums_step,
    };
    bool together = packs(&j->p) && !j->dropout && units.end - units.begin == j->p.units;
    int64_t span = together ? gates.end - gates.begin : 1;
    for (int64_t gate = gates.begin; gate < gates.end; gate += span) {
        panel.a = fed_at(j, step, j->dropout ? gate : gates.begin, rows.begin);
        lk_range columns = {gate * j->padded + units.begin,
                            (gate + span - 1) * j->padded + lk_round_up(units.end, LANES)};
        if (packs(&j->p))
            multiply_packed(panel, &j->packed, 0, columns);
        else
            multiply_in_place(j, panel, gate, units);
    }
}

// One vector of units of one row at one step.
typedef struct {
    int64_t units, padded, left;
    const element *projected, *bias;
    element *sums, *record, *cell;
} spot;

INLINE spot spot_at(const job *j, int64_t step, int64_t row, int64_t unit) {
    const recurrence *p = &j->p;
    return (spot){
        .units = p->units,
        .padded = j->padded,
        .left = p->units - unit,
        .projected = j->projected + place_of(p, row, step) * p->gates * p->units + unit,
        .bias = j->bias ? j->bias + unit : NULL,
        .sums = j->sums + row * j->sums_step + unit,
        .record =
            j->record ? j->record + (step * p->batch + row) * p->planes * p->units + unit : NULL,
        .cell = j->cell ? j->cell + row * p->units + unit : NULL,
    };
}

INLINE vec from_input(const spot *s, int gate) {
    return vload_up_to(s->projected + gate * s->units, s->left);
}

INLINE vec from_state(const spot *s, int gate) {
    vec sum = vload_up_to(s->sums + gate * s->padded, s->left);
    return s->bias ? sum + vload_up_to(s->bias + gate * s->units, s->left) : sum;
}

INLINE vec recorded(const spot *s, int plane, vec value) {
    if (s->record) vstore_up_to(s->record + plane * s->units, value, s->left);
    return value;
}

INLINE vec gate_value(const spot *s, int64_t activation, int gate) {
    return recorded(s, 1 + gate, activate(activation, from_input(s, gate) + from_state(s, gate)));
}

INLINE vec advance(const recurrence *p, const spot *s, vec h) {
    if (p->cell == SIMPLE) return gate_value(s, p->activation, 0);
    if (p->cell == LSTM) {
        vec cell = recorded(s, PREVIOUS_CELL, vload_up_to(s->cell, s->left));
        vec added = gate_value(s, p->gate_activation, 0) * gate_value(s, p->activation, 2);
        cell = vfma(gate_value(s, p->gate_activation, 1), cell, added);
        vstore_up_to(s->cell, cell, s->left);
        return gate_value(s, p->gate_activation, 3) * activate(p->activation, cell);
    }
    vec update = gate_value(s, p->gate_activation, 0), recurrent = from_state(s, 2);
    if (p->cell == GRU_RESET_AFTER)
        recurrent =
            recorded(s, RECURRENT_CANDIDATE, recurrent) * gate_value(s, p->gate_activation, 1);
    vec candidate = recorded(s, CANDIDATE, activate(p->activation, from_input(s, 2) + recurrent));
    return update * h + (1 - update) * candidate;
}

// Feeds reset * h to the candidate's product.
static void reset_states(const job *j, int64_t step, lk_range rows, lk_range units) {
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t unit = units.begin; unit < units.end; unit += LANES) {
            spot s = spot_at(j, step, row, unit);
            vec h = vload_up_to(j->h + row * s.units + unit, s.left);
            h *= gate_value(&s, j->p.gate_activation, 1);
            vstore(fed_at(j, step, 2, row) + unit, dropped(&j->p, j->dropout, h, 2, row, unit));
        }
    }
}

static void finish_step(const job *restrict j, int64_t step, lk_range rows, lk_range units) {
    const recurrence *p = &j->p;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        bool live = is_live(p, j->mask, row, step);
        for (int64_t unit = units.begin; unit < units.end; unit += LANES) {
            spot s = spot_at(j, step, row, unit);
            vec h = vload_up_to(j->h + row * p->units + unit, s.left);
            if (step + 1 < p->steps) {
                spot next = spot_at(j, step + 1, row, unit);
                prefetch_planes(next.projected, p->gates, p->units);
                if (next.record) prefetch_planes(next.record, p->planes, p->units);
            }
            if (live)
                h = advance(p, &s, recorded(&s, PREVIOUS, h));
            else
                for (int plane = 0; plane < p->planes; plane++) recorded(&s, plane, vsplat(0));
            feed(j, h, step + 1, row, unit);
            if (j->sequence)
                vstore_up_to(j->sequence + (row * p->steps + step) * p->units + unit,
                             live || !p->zero_masked ? h : vsplat(0), s.left);
        }
    }
}

static void run_block(const job *j, portion mine, lk_worker *worker) {
    const recurrence *p = &j->p;
    for (int64_t row = mine.rows.begin; row < mine.rows.end; row++) {
        for (int64_t unit = mine.units.begin; unit < mine.units.end; unit += LANES) {
            int64_t at = row * p->units + unit, left = p->units - unit;
            feed(j, vload_up_to(j->first_h + at, left), 0, row, unit);
            if (j->cell) vstore_up_to(j->cell + at, vload_up_to(j->first_cell + at, left), left);
        }
    }
    for (int64_t step = 0; step < p->steps; step++) {
        lk_range live = live_rows(p, j->mask, mine.rows, step), gates = {0, p->gates};
        if (mine.meets) lk_barrier(worker);
        if (p->cell == GRU_RESET_BEFORE) {
            multiply_gates(j, step, live, mine.units, (lk_range){0, 2});
            reset_states(j, step, live, mine.units);
            if (mine.meets) lk_barrier(worker);
            gates.begin = 2;
        }
        multiply_gates(j, step, live, mine.units, gates);
        finish_step(j, step, mine.rows, mine.units);
    }
}

static void run(const recurrence *p, void *const *operands, lk_worker *worker) {
    job j = {.p = *p, .padded = lk_round_up(p->units, LANES), .fed_step = spread_step(p->units)};
    j.projected = take(&operands, true);
    j.weights = take(&operands, true);
    j.first_h = take(&operands, true);
    j.first_cell = take(&operands, p->cell == LSTM);
    j.bias = take(&operands, p->has_bias);
    j.mask = take(&operands, p->has_mask);
    j.dropout = take(&operands, p->has_dropout);
    j.h = take(&operands, true);
    j.cell = take(&operands, p->cell == LSTM);
    j.sequence = take(&operands, p->has_sequence);
    j.record = take(&operands, p->has_record);

    element *room = worker->shared;
    int64_t columns = p->gates * j.padded, weights_step = p->gates * p->units;
    j.packed = packed_at(carve(&room, packed_size(p->units, columns)), p->units, columns);
    j.fed = carve(&room, 2 * p->gates * p->batch * j.fed_step);
    j.sums = room;
    j.sums_step = spread_step(columns);
    if (packs(p)) {
        lk_range rows = lk_share(p->units, 1, worker);
        for (int64_t gate = 0; gate < p->gates; gate++)
            pack(&j.packed, rows, (lk_range){gate * j.padded, gate * j.padded + p->units},
                 j.weights + rows.begin * weights_step + gate * p->units, weights_step, false);
        lk_barrier(worker);
    }
    portion mine = portion_of(p, worker);
    for (int64_t block = 0; block < blocks_of(mine.rows); block++)
        run_block(&j, block_of(mine, block), worker);
}

LK_KERNEL(recurrence, recurrence, prepare, run);
