// Cross-entropies of logits, and whether a label is among the top scores.
// Dtypes: float32 float64
#include "support/blocks.h"
#include "support/labels.h"
#include "support/vecmath.h"

// x is the target and y the logit.
VECTOR_BLOCK(binary_crossentropy, 2, (vmax(vsplat(0), y) - x * y + vlog1p(vexp(-vabs(y)))));

// Rows of up to this many classes are turned on their side, so that each lane holds a row.
enum { NARROW = 3 * LANES };

// Operands: scores [rows, classes], labels [rows], the upstream gradient [rows] if any, the result.
LK_PARAMS(scored, int64_t rows, classes, label_kind, ignores, ignored, k, first_wins;);

static void prepare(scored *p, lk_needs *needs) {
    needs->nanoseconds = (double)p->rows * (2 + 0.6 * (double)p->classes);
}

INLINE int64_t label_of(const scored *p, const void *labels, int64_t row, lk_worker *worker) {
    int64_t label = read_label(labels, p->label_kind, row);
    return checked_label(label, p->classes, p->ignores, p->ignored, worker);
}

// Stores exp(x - largest) of `rows` narrow rows in `tile`, one class to a vector. Gives their sums.
INLINE vec narrow_exponentials(const element *x, int64_t rows, int64_t classes,
                               element tile[][LANES], vec *largest) {
    for (int64_t lane = 0; lane < LANES; lane++) {
        const element *row = x + lk_min(lane, rows - 1) * classes;
        for (int64_t c = 0; c < classes; c++) tile[c][lane] = row[c];
    }
    vec top = vsplat(LK_LOWEST), sum = vsplat(0);
    for (int64_t c = 0; c < classes; c++) top = vmax(top, vload(tile[c]));
    for (int64_t c = 0; c < classes; c++) {
        vec e = vexp_bounded(vload(tile[c]) - top);
        vstore(tile[c], e);
        sum += e;
    }
    *largest = top;
    return sum;
}

// The sum of exp(x - largest) along one wide row. The terms go to `out` unless it is NULL.
INLINE element wide_exponentials(const element *x, int64_t classes, element *out,
                                 element *largest) {
    vec top = vload(x + classes - LANES), sum = vsplat(0);
    for (int64_t c = 0; c + LANES <= classes; c += LANES) top = vmax(top, vload(x + c));
    top = vsplat(*largest = vmax_lanes(top));
    int64_t c = 0;
    for (; c + LANES <= classes; c += LANES) {
        vec e = vexp_bounded(vload(x + c) - top);
        if (out) vstore(out + c, e);
        sum += e;
    }
    if (c < classes) { // the last vector overlaps the one before it
        vec e = vexp_bounded(vload(x + classes - LANES) - top);
        if (out) vstore(out + classes - LANES, e);
        sum += vselect(vfirst(LANES - (classes - c)), vsplat(0), e);
    }
    return vsum_lanes(sum);
}

static void run_loss(const scored *p, void *const *operands, lk_worker *worker) {
    element *losses = operands[2], tile[NARROW][LANES];
    lk_range mine = lk_share(p->rows, p->classes <= NARROW ? LANES : 1, worker);
    for (int64_t first = mine.begin; first < mine.end; first += LANES) {
        int64_t rows = lk_min(LANES, mine.end - first);
        const element *x = (const element *)operands[0] + first * p->classes;
        vec largest = vsplat(0), sum = vsplat(1);
        if (p->classes <= NARROW) {
            sum = narrow_exponentials(x, rows, p->classes, tile, &largest);
        } else {
            for (int64_t i = 0; i < rows; i++) {
                element top;
                sum[i] = wide_exponentials(x + i * p->classes, p->classes, NULL, &top);
                largest[i] = top;
            }
        }
        vec log_sum = vlog(sum);
        for (int64_t i = 0; i < rows; i++) {
            int64_t label = label_of(p, operands[1], first + i, worker);
            losses[first + i] =
                label < 0 ? 0 : log_sum[i] + (largest[i] - x[i * p->classes + label]);
        }
    }
}

// upstream * (softmax - one-hot). The softmax is worked out again: that is cheaper than keeping it.
static void run_gradient(const scored *p, void *const *operands, lk_worker *worker) {
    int64_t classes = p->classes, group = classes <= NARROW ? LANES : 1;
    element tile[NARROW][LANES];
    lk_range mine = lk_share(p->rows, group, worker);
    for (int64_t first = mine.begin; first < mine.end; first += group) {
        int64_t rows = lk_min(group, mine.end - first);
        const element *x = (const element *)operands[0] + first * classes;
        const element *upstream = (const element *)operands[2] + first;
        element *out = (element *)operands[3] + first * classes;
        if (classes <= NARROW) {
            vec largest, sum = narrow_exponentials(x, rows, classes, tile, &largest);
            vec scale = vload_up_to(upstream, rows) / sum;
            for (int64_t c = 0; c < classes; c++) vstore(tile[c], vload(tile[c]) * scale);
            for (int64_t i = 0; i < rows; i++)
                for (int64_t c = 0; c < classes; c++) out[i * classes + c] = tile[c][i];
        } else {
            element largest, scale = *upstream / wide_exponentials(x, classes, out, &largest);
            for (int64_t c = 0; c < classes; c += LANES)
                vstore_up_to(out + c, vload_up_to(out + c, classes - c) * scale, classes - c);
        }
        for (int64_t i = 0; i < rows; i++) {
            int64_t label = label_of(p, operands[1], first + i, worker);
            if (label < 0)
                fill_elements(out + i * classes, 0, classes);
            else
                out[i * classes + label] -= upstream[i];
        }
    }
}

LK_KERNEL(sparse_crossentropy, scored, prepare, run_loss);
LK_KERNEL(sparse_crossentropy_gradient, scored, prepare, run_gradient);

// 1 where fewer than k scores beat the label's. With `first_wins`, so does an earlier equal score.
// A label that is out of range, or whose score is NaN, is a miss.
static void run_hits(const scored *p, void *const *operands, lk_worker *worker) {
    element *hits = operands[2];
    lk_range mine = lk_share(p->rows, 16, worker);
    for (int64_t row = mine.begin; row < mine.end; row++) {
        const element *x = (const element *)operands[0] + row * p->classes;
        int64_t label = read_label(operands[1], p->label_kind, row);
        hits[row] = 0;
        if (label < 0 || label >= p->classes || isnan(x[label])) continue;
        vec own = vsplat(x[label]), rivals = vsplat(0);
        int64_t ties_end = p->first_wins ? label : 0;
        for (int64_t c = 0; c < p->classes; c += LANES) {
            vec other = vload_up_to(x + c, p->classes - c);
            vmask earlier = vfirst(lk_max(0, lk_min(LANES, ties_end - c)));
            vmask beats = ~(vmask)(other <= own) | ((vmask)(other == own) & earlier);
            rivals += vselect(beats & vfirst(lk_min(LANES, p->classes - c)), vsplat(1), vsplat(0));
        }
        hits[row] = vsum_lanes(rivals) < (element)p->k;
    }
}

static void prepare_hits(scored *p, lk_needs *needs) {
    needs->nanoseconds = (double)p->rows * (4 + 0.15 * (double)p->classes);
}

LK_KERNEL(top_k_hits, scored, prepare_hits, run_hits);

// Operands: labels [rows], the result [rows, classes].
static void run_one_hot(const scored *p, void *const *operands, lk_worker *worker) {
    lk_range mine = lk_share(p->rows, 16, worker);
    for (int64_t row = mine.begin; row < mine.end; row++) {
        element *out = (element *)operands[1] + row * p->classes;
        int64_t label = label_of(p, operands[0], row, worker);
        fill_elements(out, 0, p->classes);
        if (label >= 0) out[label] = 1;
    }
}

LK_KERNEL(encode_labels, scored, prepare_hits, run_one_hot);
