// Optimizers' update rules, over any number of variables at once.
// Dtypes: float32 float64
#include "support/vecmath.h"

enum { MOST_SLOTS = 3 };
enum { SGD, RMSPROP, ADAM, ADAMAX, ADAGRAD, ADADELTA, LION }; // as in optimizers/fused.py

// Operands: the count of calls, each variable followed by its slots, the float64 learning rate,
// then each gradient. One with `rows` holds only some rows, and is followed by their int64 ids,
// which are distinct. Those that are out of range are skipped.
//
// The rule runs on every `period`-th call. `variant` is Nesterov for SGD and centred for RMSprop.
// `skips_rows` says that a zero gradient changes nothing. `table` is an array of `entry`.
LK_PARAMS(update, int64_t rule, variant, variables, slots, period, advances, skips_rows;
          double first, second, epsilon, weight_decay; int64_t table[];);

typedef struct {
    int64_t size, decays, rows, row_size; // row_size is 0 for a dense gradient
} entry;

typedef struct {
    const update *p;
    element rate, decay; // after bias correction, and times the learning rate
    element *weights, *slots[MOST_SLOTS];
} target;

// What is fixed for a whole run of elements. `first` and `second` are the rule's two decay rates.
typedef struct {
    vec rate, first, first_rest, second, second_rest, epsilon;
    bool variant;
} terms;

// The change to take from the weight. Updates the slots `s`.
INLINE vec change(int rule, int slots, const terms *t, vec g, vec *s) {
    if (rule == SGD) {
        if (!slots) return g * t->rate;
        s[0] = s[0] * t->first - g * t->rate;
        return t->variant ? g * t->rate - s[0] * t->first : -s[0];
    }
    if (rule == RMSPROP) { // slots: the mean square, then momentum and the mean if they are used
        vec variance = s[0] = s[0] * t->second + g * g * t->second_rest;
        if (t->variant) {
            s[slots - 1] = s[slots - 1] * t->second + g * t->second_rest;
            variance = vmax(vsplat(0), variance - s[slots - 1] * s[slots - 1]);
        }
        vec step = t->rate * g / vsqrt(variance + t->epsilon);
        return slots - t->variant == 2 ? s[1] = s[1] * t->first + step : step;
    }
    if (rule == ADAM || rule == ADAMAX) {
        s[0] = vfma(g - s[0], t->first_rest, s[0]);
        if (rule == ADAMAX) {
            s[1] = vmax(s[1] * t->second, vabs(g));
            return s[0] * t->rate / (s[1] + t->epsilon);
        }
        s[1] = vfma(g * g - s[1], t->second_rest, s[1]);
        if (slots == 3) s[2] = vmax(s[2], s[1]);
        return s[0] * t->rate / (vsqrt(s[slots - 1]) + t->epsilon);
    }
    if (rule == ADAGRAD) {
        s[0] += g * g;
        return t->rate * g / vsqrt(s[0] + t->epsilon);
    }
    if (rule == ADADELTA) {
        s[0] = s[0] * t->first + g * g * t->first_rest;
        vec step = vsqrt(s[1] + t->epsilon) * g / vsqrt(s[0] + t->epsilon);
        s[1] = s[1] * t->first + step * step * t->first_rest;
        return step * t->rate;
    }
    vec blend = s[0] * t->first + g * t->first_rest;
    s[0] = s[0] * t->second + g * t->second_rest;
    return vselect(blend > 0, t->rate, vselect(blend < 0, -t->rate, blend));
}

INLINE void update_vector(int rule, int slots, const terms *t, const target *to, int64_t i,
                          const element *gradient, int64_t count) {
    vec s[MOST_SLOTS], w = vload_up_to(to->weights + i, count);
    UNROLLED for (int k = 0; k < slots; k++) s[k] = vload_up_to(to->slots[k] + i, count);
    if (to->decay != 0) w -= w * to->decay;
    w -= change(rule, slots, t, gradient ? vload_up_to(gradient, count) : vsplat(0), s);
    UNROLLED for (int k = 0; k < slots; k++) vstore_up_to(to->slots[k] + i, s[k], count);
    vstore_up_to(to->weights + i, w, count);
}

INLINE void update_run(int rule, int slots, const target *shared, int64_t begin, int64_t end,
                       const element *gradient) {
    const target to = *shared; // a copy, which the stores below cannot alias
    const update *p = to.p;
    const terms t = {
        .rate = vsplat(to.rate),
        .first = vsplat((element)p->first),
        .first_rest = vsplat((element)(1 - p->first)),
        .second = vsplat((element)p->second),
        .second_rest = vsplat((element)(1 - p->second)),
        .epsilon = vsplat((element)p->epsilon),
        .variant = p->variant,
    };
    int64_t i = begin;
    for (; i + LANES <= end; i += LANES)
        update_vector(rule, slots, &t, &to, i, gradient ? gradient + (i - begin) : NULL, LANES);
    if (i < end)
        update_vector(rule, slots, &t, &to, i, gradient ? gradient + (i - begin) : NULL, end - i);
}

#define CASE(rule, slots)                                                                          \
    case rule *(MOST_SLOTS + 1) + slots:                                                           \
        update_run(rule, slots, to, begin, end, gradient);                                         \
        break

// Updates elements [begin, end) from a gradient that starts at `begin`. NULL stands for zeros.
static void update_range(const target *to, int64_t begin, int64_t end, const element *gradient) {
    if (begin >= end) return;
    switch (to->p->rule * (MOST_SLOTS + 1) + to->p->slots) {
        CASE(SGD, 0);
        CASE(SGD, 1);
        CASE(RMSPROP, 1);
        CASE(RMSPROP, 2);
        CASE(RMSPROP, 3);
        CASE(ADAM, 2);
        CASE(ADAM, 3);
        CASE(ADAMAX, 2);
        CASE(ADAGRAD, 1);
        CASE(ADADELTA, 2);
        CASE(LION, 1);
    }
}

static bool skips_rows(const update *p, const entry *e) {
    return e->row_size && p->skips_rows && !(e->decays && p->weight_decay != 0);
}

static int64_t places_for(const update *p, const entry *e) {
    return e->row_size && !skips_rows(p, e) ? e->size / e->row_size : 0;
}

// Each thread owns a range of the table's rows, whatever the ids are. `places` has room for one
// number for each row, unless rows are skipped.
static void update_rows(const target *to, const entry *e, const element *values, const int64_t *ids,
                        int64_t *places, const lk_worker *worker) {
    bool skips = skips_rows(to->p, e);
    int64_t width = e->row_size;
    lk_range mine = lk_share(e->size / width, 1, worker);
    for (int64_t row = mine.begin; !skips && row < mine.end; row++) places[row] = -1;
    for (int64_t i = 0; i < e->rows; i++) {
        if (ids[i] < mine.begin || ids[i] >= mine.end) continue;
        if (skips)
            update_range(to, ids[i] * width, (ids[i] + 1) * width, values + i * width);
        else
            places[ids[i]] = i;
    }
    if (skips) return;
    int64_t done = mine.begin;
    for (int64_t row = mine.begin; row < mine.end; row++) {
        if (places[row] < 0) continue;
        update_range(to, done * width, row * width, NULL);
        update_range(to, row * width, (row + 1) * width, values + places[row] * width);
        done = row + 1;
    }
    update_range(to, done * width, mine.end * width, NULL);
}

static void prepare(update *p, lk_needs *needs) {
    const entry *entries = (const entry *)p->table;
    for (const entry *e = entries; e < entries + p->variables; e++) {
        int64_t work = skips_rows(p, e) ? e->rows * e->row_size : e->size;
        needs->nanoseconds += (0.15 + 0.15 * (double)p->slots) * (double)work;
        needs->shared_bytes += places_for(p, e) * (int64_t)sizeof(int64_t);
    }
}

static double corrected_rate(const update *p, double rate, int64_t step) {
    if (p->rule == ADAM) rate *= sqrt(1 - pow(p->second, (double)step));
    return p->rule == ADAM || p->rule == ADAMAX ? rate / (1 - pow(p->first, (double)step)) : rate;
}

static void update_all(const update *p, void *const *operands, int64_t step,
                       const lk_worker *worker) {
    const entry *entries = (const entry *)p->table;
    void *const *cells = operands + 1, *const *inputs = cells + p->variables * (1 + p->slots);
    double rate = *(const double *)*inputs++;
    target to = {.p = p, .rate = (element)corrected_rate(p, rate, step)};

    // The dense variables are shared out as if they lay end to end, each padded to a cache line.
    int64_t total = 0, start = 0, *places = worker->shared;
    for (int64_t v = 0; v < p->variables; v++)
        if (!entries[v].row_size) total += lk_round_up(entries[v].size, 16);
    lk_range mine = lk_share(total, 16, worker);
    for (const entry *e = entries; e < entries + p->variables; e++) {
        to.decay = (element)(e->decays ? rate * p->weight_decay : 0);
        to.weights = *cells++;
        for (int64_t k = 0; k < p->slots; k++) to.slots[k] = *cells++;
        const element *gradient = *inputs++;
        if (e->row_size) {
            update_rows(&to, e, gradient, *inputs++, places, worker);
            if (places) places += places_for(p, e);
            continue;
        }
        int64_t begin = lk_max(mine.begin - start, 0), end = lk_min(mine.end - start, e->size);
        if (begin < end) update_range(&to, begin, end, gradient + begin);
        start += lk_round_up(e->size, 16);
    }
}

static void run(const update *p, void *const *operands, lk_worker *worker) {
    int64_t *counter = operands[0], calls = *counter + 1;
    if (p->advances) {
        lk_barrier(worker); // all have read the count
        if (!worker->thread) *counter = calls;
    }
    if (calls % p->period == 0) update_all(p, operands, calls / p->period, worker);
}

LK_KERNEL(optimizer_update, update, prepare, run);
