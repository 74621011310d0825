// Adds a batch to a metric's float64 accumulators. The batch is cut into parts by its size alone;
// each part fills bins of its own, and they are added up in order.
// Dtypes: float32 float64
#include "support/labels.h"

typedef double wide __attribute__((vector_size(4 * sizeof(double))));
typedef element narrow __attribute__((vector_size(4 * sizeof(element))));

static int64_t count_parts(int64_t samples, int64_t bins) {
    return lk_max(1, lk_min(32, samples / lk_max(4096, 4 * bins)));
}

// Leaves the sum of all parts' bins in the first part's.
static void add_parts(double *bins, int64_t count, int64_t parts, lk_worker *worker) {
    lk_barrier(worker);
    if (worker->thread) return;
    for (int64_t part = 1; part < parts; part++)
        for (int64_t i = 0; i < count; i++) bins[i] += bins[part * count + i];
}

// Operands: the total, the count if `counts`, values [size], weights [size] if `weighted`.
// Every weight is also multiplied by `scale`. A value whose weight is 0 need not be finite.
LK_PARAMS(summing, int64_t size, counts, weighted, parts; double scale;);

static void prepare_sum(summing *p, lk_needs *needs) {
    p->parts = count_parts(p->size, 2);
    needs->shared_bytes = p->parts * 2 * (int64_t)sizeof(double);
    needs->nanoseconds = 0.2 * (double)p->size;
}

INLINE void sum_part(const element *values, const element *weights, lk_range range, double *sums) {
    wide total = {0}, count = {0};
    int64_t i = range.begin;
    for (; i + 4 <= range.end; i += 4) {
        narrow value, weight = {1, 1, 1, 1};
        memcpy(&value, values + i, sizeof value);
        if (weights) {
            memcpy(&weight, weights + i, sizeof weight);
            for (int k = 0; k < 4; k++) value[k] = weight[k] != 0 ? value[k] : 0;
        }
        total += __builtin_convertvector(value, wide) * __builtin_convertvector(weight, wide);
        count += __builtin_convertvector(weight, wide);
    }
    sums[0] = (total[0] + total[1]) + (total[2] + total[3]);
    sums[1] = (count[0] + count[1]) + (count[2] + count[3]);
    for (; i < range.end; i++) {
        double weight = weights ? (double)weights[i] : 1;
        if (weight != 0) sums[0] += (double)values[i] * weight;
        sums[1] += weight;
    }
}

static void run_sum(const summing *p, void *const *operands, lk_worker *worker) {
    const element *values = operands[1 + p->counts];
    const element *weights = p->weighted ? operands[2 + p->counts] : NULL;
    double *sums = worker->shared;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++)
        sum_part(values, weights, lk_split(p->size, 4, part, p->parts), sums + 2 * part);
    add_parts(sums, 2, p->parts, worker);
    if (worker->thread) return;
    for (int64_t i = 0; i <= p->counts; i++) *(double *)operands[i] += sums[i] * p->scale;
}

LK_KERNEL(accumulate, summing, prepare_sum, run_sum);

// Operands: one table [thresholds, columns] for each outcome wanted, then truths, scores and
// perhaps weights, each [rows, columns]. An outcome is 2 * (score > threshold) + (truth != 0).
// `table` holds the thresholds in rising order, then the row of the tables that each belongs to.
LK_PARAMS(cutting, int64_t rows, columns, thresholds, weighted, tables, outcomes[4], parts;
          double table[];);

static int64_t count_bins(const cutting *p) { return p->columns * 2 * (p->thresholds + 1); }

static void prepare_cuts(cutting *p, lk_needs *needs) {
    p->parts = count_parts(p->rows * p->columns, count_bins(p));
    needs->shared_bytes = p->parts * count_bins(p) * (int64_t)sizeof(double);
    needs->nanoseconds = (double)(p->rows * p->columns) * (2 + log2((double)p->thresholds));
}

// How many thresholds are below the score, compared in the score's own precision.
INLINE int64_t thresholds_below(const cutting *p, element score) {
    int64_t first = 0;
    for (int64_t count = p->thresholds; count > 1; count -= count / 2)
        first += (element)p->table[first + count / 2] < score ? count / 2 : 0;
    return first + ((element)p->table[first] < score);
}

static void run_cuts(const cutting *p, void *const *operands, lk_worker *worker) {
    const element *truths = operands[p->tables], *scores = operands[p->tables + 1];
    const element *weights = p->weighted ? operands[p->tables + 2] : NULL;
    int64_t levels = p->thresholds + 1;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        double *bins = (double *)worker->shared + part * count_bins(p);
        memset(bins, 0, (size_t)count_bins(p) * sizeof *bins);
        lk_range rows = lk_split(p->rows, 1, part, p->parts);
        for (int64_t i = rows.begin * p->columns; i < rows.end * p->columns;)
            for (int64_t column = 0; column < p->columns; column++, i++)
                bins[(2 * column + (truths[i] != 0)) * levels + thresholds_below(p, scores[i])] +=
                    weights ? (double)weights[i] : 1;
    }
    add_parts(worker->shared, count_bins(p), p->parts, worker);
    if (worker->thread) return;
    for (int64_t t = 0; t < p->tables; t++) {
        bool above = p->outcomes[t] / 2;
        for (int64_t column = 0; column < p->columns; column++) {
            const double *bins =
                (double *)worker->shared + (2 * column + p->outcomes[t] % 2) * levels;
            double running = 0, *counts = operands[t];
            for (int64_t step = 0; step < p->thresholds; step++) {
                int64_t cut = above ? p->thresholds - 1 - step : step;
                running += bins[cut + above];
                counts[(int64_t)p->table[p->thresholds + cut] * p->columns + column] += running;
            }
        }
    }
}

LK_KERNEL(count_outcomes, cutting, prepare_cuts, run_cuts);

// Operands: the matrix [classes, classes], then true labels, predicted ones and perhaps weights,
// each [size]. A fault leaves the matrix as it was.
LK_PARAMS(pairing, int64_t size, classes, true_kind, predicted_kind, weighted, ignores, ignored,
          parts;);

static void prepare_pairs(pairing *p, lk_needs *needs) {
    p->parts = count_parts(p->size, p->classes * p->classes);
    needs->shared_bytes = p->parts * (p->classes * p->classes + 1) * (int64_t)sizeof(double);
    needs->nanoseconds = 2 * (double)p->size;
}

static void run_pairs(const pairing *p, void *const *operands, lk_worker *worker) {
    const element *weights = p->weighted ? operands[3] : NULL;
    int64_t faults = p->classes * p->classes, count = faults + 1; // the last bin counts faults
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        double *bins = (double *)worker->shared + part * count;
        memset(bins, 0, (size_t)count * sizeof *bins);
        lk_range samples = lk_split(p->size, 1, part, p->parts);
        for (int64_t i = samples.begin; i < samples.end; i++) {
            int64_t truth = read_label(operands[1], p->true_kind, i);
            if (p->ignores && truth == p->ignored) continue;
            int64_t predicted = read_label(operands[2], p->predicted_kind, i);
            if (checked_label(truth, p->classes, false, 0, worker) < 0 ||
                checked_label(predicted, p->classes, false, 0, worker) < 0) {
                bins[faults] = 1;
                break;
            }
            bins[truth * p->classes + predicted] += weights ? (double)weights[i] : 1;
        }
    }
    double *matrix = operands[0], *bins = worker->shared;
    add_parts(bins, count, p->parts, worker);
    if (worker->thread || bins[faults] != 0) return;
    for (int64_t i = 0; i < faults; i++) matrix[i] += bins[i];
}

LK_KERNEL(count_pairs, pairing, prepare_pairs, run_pairs);

// Operands: the histogram [bins], int32 places [size], and perhaps weights [size]. A place that is
// out of range is skipped. The cost does not depend on the number of bins.
LK_PARAMS(binning, int64_t size, bins, weighted;);

static void prepare_bins(binning *p, lk_needs *needs) { (void)p, needs->nanoseconds = 1; }

static void run_bins(const binning *p, void *const *operands, lk_worker *worker) {
    double *histogram = operands[0];
    const int32_t *places = operands[1];
    const element *weights = p->weighted ? operands[2] : NULL;
    if (worker->thread) return;
    for (int64_t i = 0; i < p->size; i++)
        if (places[i] >= 0 && places[i] < p->bins)
            histogram[places[i]] += weights ? (double)weights[i] : 1;
}

LK_KERNEL(count_places, binning, prepare_bins, run_bins);
