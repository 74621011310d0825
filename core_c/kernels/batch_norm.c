// Batch normalization of a matrix whose columns are channels, and its gradient.
// Dtypes: float32 float64
#include "support/epilogue.h"
#include "support/partials.h"

// An addend, a ceiling and an activation follow the norm as they do in an epilogue. The gradient's
// `activation` is the fused gradient of one, which the upstream gradient goes through first.
LK_PARAMS(batch_norm, int64_t rows, channels, has_addend, activation, parts;
          double epsilon, ceiling;);

// Sums stay in `element` for one block of rows, and go on in double.
enum { BLOCK_ROWS = 128, TALL = 8, TABLES = 4, CACHED_ELEMENTS = 2048 };

// Tables by channel run on past their end into their start, so a vector may begin at any channel.
static int64_t pitch_of(const batch_norm *p) { return lk_round_up(p->channels + LANES, 16); }

static void prepare(batch_norm *p, lk_needs *needs) {
    p->parts = lk_parts_up_to(lk_min(64, p->rows / 32));
    needs->shared_bytes = (p->parts + 1) * 2 * pitch_of(p) * (int64_t)sizeof(double);
    needs->scratch_bytes = (2 + TABLES) * pitch_of(p) * ELEMENT_BYTES;
    needs->nanoseconds = (p->activation ? 0.8 : 0.25) * (double)p->rows * (double)p->channels;
}

// The tables follow two rows of sums in a thread's scratch.
static element *tables_of(const batch_norm *p, const lk_worker *worker) {
    return (element *)worker->scratch + 2 * pitch_of(p);
}

static void wrap_tables(const batch_norm *p, element *tables, int count) {
    for (int i = 0; i < count; i++, tables += pitch_of(p))
        for (int64_t c = 0; c < LANES; c++) tables[p->channels + c] = tables[c];
}

// The centres, the scales and the shifts.
static const element *make_tables(const batch_norm *p, const element *gamma, const element *beta,
                                  const element *mean, const element *variance,
                                  const lk_worker *worker) {
    element *tables = tables_of(p, worker);
    copy_elements(tables, mean, p->channels);
    lk_norm_scales(tables + pitch_of(p), gamma, variance, p->epsilon, p->channels);
    copy_elements(tables + 2 * pitch_of(p), beta, p->channels);
    wrap_tables(p, tables, 3);
    return tables;
}

// Runs `...` for the vectors of some rows: `at` starts channel `c`, with `left` to go.
#define FOR_VECTORS(p, rows, ...)                                                                  \
    int64_t channels_ = (p)->channels, end_ = (rows).end * channels_, step_ = LANES % channels_;   \
    for (int64_t at = (rows).begin * channels_, c = 0; at < end_; at += LANES) {                   \
        int64_t left = end_ - at;                                                                  \
        __VA_ARGS__                                                                                \
        c += c + step_ >= channels_ ? step_ - channels_ : step_;                                   \
    }

static void normalize(const batch_norm *p, const element *tables, lk_range rows, const element *x,
                      const element *addend, element *y) {
    const element *centre = tables, *scale = centre + pitch_of(p), *shift = scale + pitch_of(p);
    vec lowest = vsplat(p->ceiling != 0 ? 0 : LK_LOWEST);
    vec highest = vsplat(p->ceiling != 0 ? (element)p->ceiling : LK_HIGHEST);
    FOR_VECTORS(p, rows, {
        vec centred = vload_up_to(x + at, left) - vload(centre + c);
        vec value = vfma(centred, vload(scale + c), vload(shift + c));
        if (addend) value += vload_up_to(addend + at, left);
        vstore_up_to(y + at, vmin(highest, vmax(lowest, value)), left);
    })
}

static void normalize_share(const batch_norm *p, const element *tables, const element *x,
                            const element *addend, element *y, const lk_worker *worker) {
    lk_block activation = (lk_block)(intptr_t)p->activation;
    lk_range mine = lk_share(p->rows, 1, worker);
    int64_t tall = activation ? lk_ceil_div(CACHED_ELEMENTS, p->channels) : p->rows;
    for (int64_t row = mine.begin; row < mine.end; row += tall) {
        lk_range rows = {row, lk_min(row + tall, mine.end)};
        normalize(p, tables, rows, x, addend, y);
        element *done = y + row * p->channels;
        if (activation) activation((rows.end - row) * p->channels, done, done, NULL, NULL);
    }
}

// The way back. With an activation, `g` is made from `upstream` a few rows ahead of its use.
typedef struct {
    const element *upstream, *mean, *tables;
    element *g;
} backward;

static void pass_activation(const batch_norm *p, const backward *b, const element *x,
                            lk_range rows) {
    int64_t at = rows.begin * p->channels;
    normalize(p, b->tables, rows, x, NULL, b->g);
    ((lk_block)(intptr_t)p->activation)((rows.end - rows.begin) * p->channels, b->g + at,
                                        b->upstream + at, b->g + at, NULL);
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
INLINE void sum_parts(const batch_norm *p, const element *x, const backward *b, lk_worker *worker) {
    const element *g = !b ? NULL : p->activation ? b->g : b->upstream;
    if (b && !g) __builtin_unreachable();
    int64_t ahead = lk_round_up(lk_ceil_div(CACHED_ELEMENTS, p->channels), TALL);
    int64_t channels = p->channels, pitch = pitch_of(p);
    element *first = worker->scratch, *second = first + pitch;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        double *sums = (double *)worker->shared + 2 * part * pitch, *products = sums + pitch;
        memset(sums, 0, 2 * (size_t)pitch * sizeof(double));
        lk_range rows = lk_split(p->rows, TALL, part, p->parts);
        for (int64_t row = rows.begin; row < rows.end;) {
            int64_t count = lk_min(BLOCK_ROWS, rows.end - row), end = row + count;
            const element *centre = b ? b->mean : x + row * channels;
            fill_elements(first, 0, 2 * pitch);
            while (row < end) {
                int64_t stop = b && p->activation ? lk_min(row + ahead, end) : end;
                if (b && p->activation) pass_activation(p, b, x, (lk_range){row, stop});
                for (; row + TALL <= stop; row += TALL)
                    add_rows(x + row * channels, g ? g + row * channels : NULL, centre, first,
                             second, channels, TALL);
                for (; row < stop; row++)
                    add_rows(x + row * channels, g ? g + row * channels : NULL, centre, first,
                             second, channels, 1);
            }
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

// Operands: x, gamma, beta, the mean, the variance, the addend if there is one, then y.
static void run_with_statistics(const batch_norm *p, void *const *operands, lk_worker *worker) {
    const element *tables =
        make_tables(p, operands[1], operands[2], operands[3], operands[4], worker);
    normalize_share(p, tables, operands[0], p->has_addend ? operands[5] : NULL,
                    operands[5 + p->has_addend], worker);
}

// Operands: x, gamma, beta, the addend if there is one, then y, the mean and the variance.
static void run(const batch_norm *p, void *const *operands, lk_worker *worker) {
    const element *x = operands[0], *addend = p->has_addend ? operands[3] : NULL;
    void *const *results = operands + 3 + p->has_addend;
    element *mean = results[1], *variance = results[2];
    sum_parts(p, x, NULL, worker);
    lk_range mine = lk_share(p->channels, 16, worker);
    const double *sums = add_parts(p, mine, worker), *squares = sums + pitch_of(p);
    double count = (double)lk_max(1, p->rows);
    for (int64_t c = mine.begin; c < mine.end; c++) {
        double shift = sums[c] / count, spread = squares[c] / count - shift * shift;
        mean[c] = (element)(p->rows ? x[c] + shift : 0);
        variance[c] = (element)(spread < 0 ? 0 : spread);
    }
    lk_barrier(worker);
    const element *tables = make_tables(p, operands[1], operands[2], mean, variance, worker);
    normalize_share(p, tables, x, addend, results[0], worker);
}

// Operands: y's gradient, x, gamma, the mean, the variance, beta if there is an activation, then
// the gradients of x, gamma and beta.
static void run_gradient(const batch_norm *p, void *const *operands, lk_worker *worker) {
    const element *g = operands[0], *x = operands[1], *gamma = operands[2];
    const element *mean = operands[3], *variance = operands[4];
    void *const *results = operands + (p->activation ? 6 : 5);
    element *dx = results[0], *dgamma = results[1], *dbeta = results[2];
    backward b = {g, mean, NULL, dx};
    if (p->activation)
        b.tables = make_tables(p, gamma, operands[5], mean, variance, worker), g = dx;
    sum_parts(p, x, &b, worker);
    int64_t pitch = pitch_of(p);
    lk_range mine = lk_share(p->channels, 16, worker);
    const double *sums = add_parts(p, mine, worker), *products = sums + pitch;
    for (int64_t c = mine.begin; c < mine.end; c++) {
        dbeta[c] = (element)sums[c];
        dgamma[c] = (element)(products[c] / sqrt(variance[c] + p->epsilon));
    }
    lk_barrier(worker);

    element *centre = tables_of(p, worker), *scale = centre + pitch;
    element *slope = scale + pitch, *offset = slope + pitch;
    for (int64_t c = 0; c < p->channels; c++) {
        double precision = 1 / (variance[c] + p->epsilon);
        centre[c] = mean[c];
        scale[c] = (element)(gamma[c] * sqrt(precision));
        slope[c] = (element)(products[c] * precision / (double)p->rows);
        offset[c] = (element)(sums[c] / (double)p->rows);
    }
    wrap_tables(p, centre, TABLES);
    lk_range rows = lk_share(p->rows, 1, worker);
    FOR_VECTORS(p, rows, {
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
