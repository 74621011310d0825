// Batch normalization of a matrix whose columns are channels, and its gradient.
// Dtypes: float32 float64
#include "support/partials.h"

LK_PARAMS(batch_norm, int64_t rows, channels, has_residual, relu, parts; double epsilon;);

// Sums stay in `element` for one block of rows, and go on in double.
enum { BLOCK_ROWS = 128, TALL = 8, TABLES = 4 };

// Tables by channel run on past their end into their start, so a vector may begin at any channel.
static int64_t pitch_of(const batch_norm *p) { return lk_round_up(p->channels + LANES, 16); }

static void prepare(batch_norm *p, lk_needs *needs) {
    p->parts = lk_parts_up_to(lk_min(64, p->rows / 32));
    needs->shared_bytes = (p->parts + 1) * 2 * pitch_of(p) * (int64_t)sizeof(double);
    needs->scratch_bytes = TABLES * pitch_of(p) * ELEMENT_BYTES;
    needs->nanoseconds = 0.25 * (double)p->rows * (double)p->channels;
}

// Adds u and u * d to the sums, where d = x - centre, and u is `weight`, or d if that is NULL.
INLINE void add_rows(const element *x, const element *weight, const element *centre, element *first,
                     element *second, int64_t channels, int tall) {
    for (int64_t c = 0; c < channels; c += LANES) {
        int64_t left = channels - c;
        vec middle = vload_up_to(centre + c, left), sum = {0}, products = {0};
        UNROLLED for (int i = 0; i < tall; i++) {
            vec d = vload_up_to(x + i * channels + c, left) - middle;
            vec u = weight ? vload_up_to(weight + i * channels + c, left) : d;
            sum += u;
            products = vfma(u, d, products);
        }
        vstore(first + c, vload(first + c) + sum);
        vstore(second + c, vload(second + c) + products);
    }
}

// Leaves each part's two sums in shared memory: those of g and g (x - mean), or with no `g` those
// of d and d^2 for d = x - x[0]. A block is then centred on its own first row, which keeps the
// variance accurate however large the mean is.
INLINE void sum_parts(const batch_norm *p, const element *x, const element *g, const element *mean,
                      lk_worker *worker) {
    int64_t channels = p->channels, pitch = pitch_of(p);
    element *first = worker->scratch, *second = first + pitch;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        double *sums = (double *)worker->shared + 2 * part * pitch, *products = sums + pitch;
        memset(sums, 0, 2 * (size_t)pitch * sizeof(double));
        lk_range rows = lk_split(p->rows, TALL, part, p->parts);
        for (int64_t row = rows.begin; row < rows.end;) {
            int64_t count = lk_min(BLOCK_ROWS, rows.end - row), end = row + count;
            const element *centre = g ? mean : x + row * channels;
            fill_elements(first, 0, 2 * pitch);
            for (; row + TALL <= end; row += TALL)
                add_rows(x + row * channels, g ? g + row * channels : NULL, centre, first, second,
                         channels, TALL);
            for (; row < end; row++)
                add_rows(x + row * channels, g ? g + row * channels : NULL, centre, first, second,
                         channels, 1);
            for (int64_t c = 0; c < channels; c++) {
                double shift = g ? 0 : (double)centre[c] - x[c], moved = (double)count * shift;
                sums[c] += first[c] + moved;
                products[c] += second[c] + shift * (2.0 * first[c] + moved);
            }
        }
    }
    lk_barrier(worker);
}

// Adds up the parts for this thread's channels, and gives the totals' place.
static double *add_parts(const batch_norm *p, lk_range channels, lk_worker *worker) {
    int64_t pitch = pitch_of(p);
    double *totals = (double *)worker->shared + 2 * p->parts * pitch;
    for (int64_t half = 0; half < 2 * pitch; half += pitch) {
        double *restrict to = totals + half;
        for (int64_t c = channels.begin; c < channels.end; c++) to[c] = 0;
        for (int64_t part = 0; part < p->parts; part++) {
            const double *from = (double *)worker->shared + 2 * part * pitch + half;
            for (int64_t c = channels.begin; c < channels.end; c++) to[c] += from[c];
        }
    }
    return totals;
}

static void wrap_tables(const batch_norm *p, element *tables, int count) {
    for (int i = 0; i < count; i++, tables += pitch_of(p))
        for (int64_t c = 0; c < LANES; c++) tables[p->channels + c] = tables[c];
}

// Runs `...` for this thread's vectors of the flat matrix: `at` starts channel `c`, with `left` to
// go.
#define FOR_MY_VECTORS(p, worker, ...)                                                             \
    lk_range rows_ = lk_share((p)->rows, 1, worker);                                               \
    int64_t channels_ = (p)->channels, end_ = rows_.end * channels_, step_ = LANES % channels_;    \
    for (int64_t at = rows_.begin * channels_, c = 0; at < end_; at += LANES) {                    \
        int64_t left = end_ - at;                                                                  \
        __VA_ARGS__                                                                                \
        c += c + step_ >= channels_ ? step_ - channels_ : step_;                                   \
    }

static void normalize(const batch_norm *p, void *const *operands, const element *mean,
                      const element *variance, const element *residual, element *y,
                      lk_worker *worker) {
    const element *x = operands[0], *gamma = operands[1], *beta = operands[2];
    element *centre = worker->scratch, *scale = centre + pitch_of(p), *shift = scale + pitch_of(p);
    for (int64_t c = 0; c < p->channels; c++) {
        centre[c] = mean[c];
        scale[c] = (element)(gamma[c] / sqrt(variance[c] + p->epsilon));
        shift[c] = beta[c];
    }
    wrap_tables(p, centre, 3);
    bool relu = p->relu;
    FOR_MY_VECTORS(p, worker, {
        vec centred = vload_up_to(x + at, left) - vload(centre + c);
        vec value = vfma(centred, vload(scale + c), vload(shift + c));
        if (residual) value += vload_up_to(residual + at, left);
        vstore_up_to(y + at, relu ? vmax(vsplat(0), value) : value, left);
    })
}

// Operands: x, gamma, beta, the mean, the variance, the residual if there is one, then y.
static void run_with_statistics(const batch_norm *p, void *const *operands, lk_worker *worker) {
    const element *residual = p->has_residual ? operands[5] : NULL;
    normalize(p, operands, operands[3], operands[4], residual, operands[5 + p->has_residual],
              worker);
}

// Operands: x, gamma, beta, the residual if there is one, then y, the mean and the variance.
static void run(const batch_norm *p, void *const *operands, lk_worker *worker) {
    const element *x = operands[0], *residual = p->has_residual ? operands[3] : NULL;
    void *const *results = operands + 3 + p->has_residual;
    element *mean = results[1], *variance = results[2];
    sum_parts(p, x, NULL, NULL, worker);
    lk_range mine = lk_share(p->channels, 16, worker);
    const double *sums = add_parts(p, mine, worker), *squares = sums + pitch_of(p);
    double count = (double)lk_max(1, p->rows);
    for (int64_t c = mine.begin; c < mine.end; c++) {
        double shift = sums[c] / count, spread = squares[c] / count - shift * shift;
        mean[c] = (element)(p->rows ? x[c] + shift : 0);
        variance[c] = (element)(spread < 0 ? 0 : spread);
    }
    lk_barrier(worker);
    normalize(p, operands, mean, variance, residual, results[0], worker);
}

// Operands: y's gradient, x, gamma, the mean, the variance, then the gradients of x, gamma and
// beta.
static void run_gradient(const batch_norm *p, void *const *operands, lk_worker *worker) {
    const element *g = operands[0], *x = operands[1], *gamma = operands[2];
    const element *mean = operands[3], *variance = operands[4];
    element *dx = operands[5], *dgamma = operands[6], *dbeta = operands[7];
    if (!g) __builtin_unreachable();
    sum_parts(p, x, g, mean, worker);
    int64_t pitch = pitch_of(p);
    lk_range mine = lk_share(p->channels, 16, worker);
    const double *sums = add_parts(p, mine, worker), *products = sums + pitch;
    for (int64_t c = mine.begin; c < mine.end; c++) {
        dbeta[c] = (element)sums[c];
        dgamma[c] = (element)(products[c] / sqrt(variance[c] + p->epsilon));
    }
    lk_barrier(worker);

    element *centre = worker->scratch, *scale = centre + pitch;
    element *slope = scale + pitch, *offset = slope + pitch;
    for (int64_t c = 0; c < p->channels; c++) {
        double precision = 1 / (variance[c] + p->epsilon);
        centre[c] = mean[c];
        scale[c] = (element)(gamma[c] * sqrt(precision));
        slope[c] = (element)(products[c] * precision / (double)p->rows);
        offset[c] = (element)(sums[c] / (double)p->rows);
    }
    wrap_tables(p, centre, TABLES);
    FOR_MY_VECTORS(p, worker, {
        vec centred = vload_up_to(x + at, left) - vload(centre + c);
        vec explained = vfma(centred, vload(slope + c), vload(offset + c));
        vstore_up_to(dx + at, (vload_up_to(g + at, left) - explained) * vload(scale + c), left);
    })
}

LK_KERNEL(batch_norm, batch_norm, prepare, run);
LK_KERNEL(batch_norm_inference, batch_norm, prepare, run_with_statistics);
LK_KERNEL(batch_norm_gradient, batch_norm, prepare, run_gradient);

// Operands: the moving mean and variance, then the batch's.
LK_PARAMS(blending, int64_t channels; double momentum;);

static void prepare_blend(blending *p, lk_needs *needs) {
    needs->nanoseconds = 0.2 * (double)p->channels;
}

static void run_blend(const blending *p, void *const *operands, lk_worker *worker) {
    lk_range mine = lk_share(p->channels, 16, worker);
    element kept = (element)p->momentum, taken = (element)(1 - p->momentum);
    for (int i = 0; i < 2; i++) {
        element *restrict average = operands[i];
        const element *restrict batch = operands[2 + i];
        for (int64_t c = mine.begin; c < mine.end; c++)
            average[c] = average[c] * kept + batch[c] * taken;
    }
}

LK_KERNEL(blend_moments, blending, prepare_blend, run_blend);
