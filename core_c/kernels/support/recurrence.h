// What the forward and backward kernels of the recurrent layers share.
#ifndef LK_RECURRENCE_H
#define LK_RECURRENCE_H

#include "packed.h"
#include "vecmath.h"

// In the order of _PLANES and ACTIVATIONS in ops/nn/rnn.py.
enum { SIMPLE, LSTM, GRU_RESET_AFTER, GRU_RESET_BEFORE };
enum { LINEAR, RELU, TANH, SIGMOID, HARD_SIGMOID, LEGACY_HARD_SIGMOID, SOFTSIGN };

// The planes of `units` values that a step records for the way back. The first is h before it.
enum { PREVIOUS, RESULT };
enum { INPUT_GATE = 1, FORGET_GATE, CANDIDATE, OUTPUT_GATE, PREVIOUS_CELL };
enum { UPDATE_GATE = 1, RESET_GATE, /* CANDIDATE, */ RECURRENT_CANDIDATE = 4 };

LK_PARAMS(recurrence, int64_t cell, activation, gate_activation, batch, steps, units, gates, planes,
          backwards, zero_masked, has_bias, has_mask, has_dropout, has_sequence, has_record;);

INLINE vec activate(int64_t kind, vec x) {
    if (kind == SIGMOID) return vsigmoid(x);
    if (kind == TANH) return vtanh(x);
    if (kind == LINEAR) return x;
    if (kind == RELU) return vmax(vsplat(0), x);
    if (kind == SOFTSIGN) return x / (1 + vabs(x));
    vec line = kind == HARD_SIGMOID ? (x + 3) / 6 : x * (element)0.2 + (element)0.5;
    return vmin(vsplat(1), vmax(vsplat(0), line));
}

// The derivative, from the activation's result.
INLINE vec slope(int64_t kind, vec y) {
    if (kind == SIGMOID) return y * (1 - y);
    if (kind == TANH) return 1 - y * y;
    if (kind == LINEAR) return vsplat(1);
    if (kind == RELU) return vselect(y > 0, vsplat(1), vsplat(0));
    if (kind == SOFTSIGN) return (1 - vabs(y)) * (1 - vabs(y));
    element steepness = kind == HARD_SIGMOID ? (element)1 / 6 : (element)0.2;
    return vselect((y > 0) & (y < 1), vsplat(steepness), vsplat(0));
}

// Rows go through the whole sequence this many at a time, so that their state stays in cache.
enum { ROW_BLOCK = 48 };

// A thread's part of every step. If it has only some of the units, the team meets at each step.
typedef struct {
    lk_range rows, units;
    bool meets;
} portion;

// Sequences are independent, so threads that own rows never wait. But each reads all the weights,
// which takes as long as multiplying a few rows. So a small batch of a wide layer is cut by units.
static inline portion portion_of(const recurrence *p, const lk_worker *worker) {
    const double barrier_nanoseconds = 1000;
    int64_t across = 1, threads = worker->threads;
    double least = INFINITY;
    for (int64_t parts = 1; parts <= threads; parts++) {
        int64_t rows = lk_ceil_div(p->batch, threads / parts);
        if (threads % parts || (parts > 1 && rows > ROW_BLOCK)) continue;
        int64_t columns = p->gates * lk_split(p->units, LANES, 0, parts).end;
        double cost = lk_product_nanoseconds(rows + 3, columns, p->units);
        if (parts > 1) cost = 1.2 * cost + barrier_nanoseconds;
        if (cost < least) across = parts, least = cost;
    }
    portion mine = {
        .rows = lk_split(p->batch, 1, worker->thread / across, threads / across),
        .units = lk_split(p->units, LANES, worker->thread % across, across),
        .meets = across > 1,
    };
    if (mine.units.begin == mine.units.end) mine.units = (lk_range){0, 0};
    return mine;
}

// At least one, so that a thread with no rows still comes to the meetings.
static inline int64_t blocks_of(lk_range rows) {
    return lk_max(1, lk_ceil_div(rows.end - rows.begin, ROW_BLOCK));
}

static inline portion block_of(portion whole, int64_t block) {
    lk_range rows = lk_split(whole.rows.end - whole.rows.begin, 1, block, blocks_of(whole.rows));
    whole.rows = (lk_range){whole.rows.begin + rows.begin, whole.rows.begin + rows.end};
    return whole;
}

// Where a row's input for a step is, in an array that starts [batch, time].
INLINE int64_t place_of(const recurrence *p, int64_t row, int64_t step) {
    return row * p->steps + (p->backwards ? p->steps - 1 - step : step);
}

INLINE bool is_live(const recurrence *p, const uint8_t *mask, int64_t row, int64_t step) {
    return !mask || mask[place_of(p, row, step)];
}

// The rows less those at either end that are masked, whose products nobody reads.
static inline lk_range live_rows(const recurrence *p, const uint8_t *mask, lk_range rows,
                                 int64_t step) {
    while (rows.begin < rows.end && !is_live(p, mask, rows.begin, step)) rows.begin++;
    while (rows.begin < rows.end && !is_live(p, mask, rows.end - 1, step)) rows.end--;
    return rows;
}

// A gate's view of `x` through the recurrent dropout, which is [gates, batch, units] or NULL.
INLINE vec dropped(const recurrence *p, const element *dropout, vec x, int64_t gate, int64_t row,
                   int64_t unit) {
    if (!dropout) return x;
    return x * vload_up_to(dropout + (gate * p->batch + row) * p->units + unit, p->units - unit);
}

// Asks for `count` planes of the coming step, which lie where the processor would not guess.
INLINE void prefetch_planes(const element *first, int64_t count, int64_t units) {
    for (int64_t plane = 0; plane < count; plane++) __builtin_prefetch(first + plane * units, 0, 2);
}

// The next operand, if it is there.
static inline void *take(void *const **operands, bool present) {
    return present ? *(*operands)++ : NULL;
}

static inline double recurrence_nanoseconds(const recurrence *p) {
    return (double)p->steps *
           lk_product_nanoseconds(p->batch + 3, p->gates * p->units, p->units + 32);
}

#endif
