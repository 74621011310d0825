// Reductions along the middle axis of [outer, length, inner]. A long axis is cut into parts by
// its shape alone, so the order of the arithmetic is the same for any team.
// Dtypes: float32 float64 int8 int16 int32 int64 uint8
#include "support/simd.h"

enum { ROW_PART = 4096, COLUMN_PART = 128, GROUP = 4 };

typedef enum { SUM, PRODUCT, MAXIMUM, MINIMUM } kind;

// A sum is divided by `divisor` unless that is 1.
LK_PARAMS(reduction, int64_t outer, length, inner; double divisor; int64_t part_length, parts;);

INLINE vec neutral(kind how) {
    return vsplat(how == SUM ? 0 : how == PRODUCT ? 1 : how == MAXIMUM ? LK_LOWEST : LK_HIGHEST);
}

INLINE vec combine(kind how, vec a, vec b) {
    if (how == SUM || how == PRODUCT) return how == SUM ? a + b : a * b;
    return how == MAXIMUM ? vmax_or_nan(a, b) : vmin_or_nan(a, b);
}

DEFINE_FOLD(product_of_lanes, (a * b))
DEFINE_FOLD(largest_lane, a > b || a != a ? a : b)
DEFINE_FOLD(smallest_lane, a < b || a != a ? a : b)

INLINE element reduce_row(kind how, const element *x, int64_t length) {
    vec total = neutral(how);
    int64_t i = 0;
    if (length >= GROUP * LANES) {
        vec totals[GROUP] = {total, total, total, total};
        for (; i + GROUP * LANES <= length; i += GROUP * LANES)
            UNROLLED for (int j = 0; j < GROUP; j++) totals[j] =
                combine(how, totals[j], vload(x + i + j * LANES));
        total =
            combine(how, combine(how, totals[0], totals[1]), combine(how, totals[2], totals[3]));
    }
    for (; i + LANES <= length; i += LANES) total = combine(how, total, vload(x + i));
    if (i < length) {
        vec tail = vselect(vfirst(length - i), vload_first(x + i, length - i), neutral(how));
        total = combine(how, total, tail);
    }
    if (how == SUM || how == PRODUCT)
        return how == SUM ? vsum_lanes(total) : product_of_lanes(total);
    return how == MAXIMUM ? largest_lane(total) : smallest_lane(total);
}

// Reduces up to GROUP vectors of columns down `length` rows.
INLINE void reduce_columns(kind how, const element *x, int64_t length, int64_t row_step,
                           int64_t columns, element *out) {
    if (columns == GROUP * LANES) {
        vec totals[GROUP] = {neutral(how), neutral(how), neutral(how), neutral(how)};
        for (int64_t row = 0; row < length; row++, x += row_step)
            UNROLLED for (int j = 0; j < GROUP; j++) totals[j] =
                combine(how, totals[j], vload(x + j * LANES));
        UNROLLED for (int j = 0; j < GROUP; j++) vstore(out + j * LANES, totals[j]);
        return;
    }
    for (int64_t j = 0; j < columns; j += LANES) {
        vec total = neutral(how);
        for (int64_t row = 0; row < length; row++)
            total = combine(how, total, vload_up_to(x + row * row_step + j, columns - j));
        vstore_up_to(out + j, total, columns - j);
    }
}

// Reduces each part of x, giving [outer, parts, inner].
INLINE void reduce_parts(kind how, const reduction *p, const element *x, element *out,
                         const lk_worker *worker) {
    int64_t groups = lk_ceil_div(p->inner, GROUP * LANES);
    lk_range mine = lk_share(p->outer * p->parts * groups, 1, worker);
    if (mine.begin == mine.end) return;
    int64_t group = mine.begin % groups, piece = mine.begin / groups;
    int64_t part = piece % p->parts, outer = piece / p->parts;
    for (int64_t unit = mine.begin; unit < mine.end; unit++) {
        int64_t first = part * p->part_length, length = lk_min(p->part_length, p->length - first);
        int64_t column = group * GROUP * LANES, columns = lk_min(GROUP * LANES, p->inner - column);
        const element *from = x + (outer * p->length + first) * p->inner + column;
        element *to = out + (outer * p->parts + part) * p->inner + column;
        if (p->inner == 1)
            *to = reduce_row(how, from, length);
        else
            reduce_columns(how, from, length, p->inner, columns, to);
        if (LK_IS_FLOAT && how == SUM && p->divisor != 1)
            for (int64_t j = 0; j < columns; j++) to[j] /= (element)p->divisor;
        if (++group < groups) continue;
        group = 0;
        if (++part == p->parts) part = 0, outer++;
    }
}

static void prepare(reduction *p, lk_needs *needs) {
    // Parts grow with the root of the length, which keeps both stages' rounding errors small.
    int64_t root = lk_round_up((int64_t)sqrt((double)p->length), COLUMN_PART);
    p->part_length = lk_max(p->inner == 1 ? ROW_PART : COLUMN_PART, root);
    p->parts = lk_max(1, lk_ceil_div(p->length, p->part_length));
    if (p->parts > 1) needs->shared_bytes = p->outer * p->parts * p->inner * ELEMENT_BYTES;
    double cost_of_row = p->inner == 1 ? 4 + 0.06 * (double)p->length : 0.06 * (double)p->length;
    needs->nanoseconds = (double)(p->outer * p->inner) * cost_of_row;
}

INLINE void run(kind how, const reduction *p, void *const *operands, lk_worker *worker) {
    reduction stage = *p;
    const element *x = operands[0];
    for (;;) {
        bool last = stage.parts == 1;
        stage.divisor = last ? p->divisor : 1;
        reduce_parts(how, &stage, x, last ? operands[1] : worker->shared, worker);
        if (last) return;
        lk_barrier(worker);
        x = worker->shared;
        stage.length = stage.part_length = stage.parts;
        stage.parts = 1;
    }
}

#define REDUCTION(label, how)                                                                      \
    static void run_##label(const reduction *p, void *const *operands, lk_worker *worker) {        \
        run(how, p, operands, worker);                                                             \
    }                                                                                              \
    LK_KERNEL(label, reduction, prepare, run_##label)

REDUCTION(reduce_sum, SUM);
REDUCTION(reduce_prod, PRODUCT);
REDUCTION(reduce_max, MAXIMUM);
REDUCTION(reduce_min, MINIMUM);

// The first place of the largest or smallest value, as int32. A NaN wins, as in NumPy.
LK_PARAMS(search, int64_t outer, length, inner, smallest;);

static void prepare_search(search *p, lk_needs *needs) {
    needs->nanoseconds = 0.5 * (double)(p->outer * p->length * p->inner);
}

static int32_t search_row(const search *p, const element *x) {
    element best =
        p->smallest ? reduce_row(MINIMUM, x, p->length) : reduce_row(MAXIMUM, x, p->length);
    int32_t place = 0;
    while (x[place] != best && !isnan((double)x[place])) place++;
    return place;
}

static int32_t search_column(const search *p, const element *x) {
    int32_t place = 0;
    element best = x[0];
    for (int32_t i = 1; i < p->length; i++) {
        element value = x[i * p->inner];
        bool better = !isnan((double)best) && !(p->smallest ? value >= best : value <= best);
        place = better ? i : place;
        best = better ? value : best;
    }
    return place;
}

static void run_search(const search *p, void *const *operands, lk_worker *worker) {
    const element *x = operands[0];
    int32_t *out = operands[1];
    lk_range mine = lk_share(p->outer * p->inner, 16, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        if (p->inner > 1)
            out[i] = search_column(p, x + i / p->inner * p->length * p->inner + i % p->inner);
        else
            out[i] = (p->length < 2 * LANES ? search_column : search_row)(p, x + i * p->length);
    }
}

LK_KERNEL(arg_extreme, search, prepare_search, run_search);
