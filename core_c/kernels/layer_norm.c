// Layer and RMS normalization of each row of a matrix, and their gradient.
// Dtypes: float32 float64
#include "support/partials.h"

LK_PARAMS(layer_norm, int64_t rows, length, centres, has_residual, parts; double epsilon;);

// Rows go several at a time, so that one's sums are folded while another's are still running.
enum { TALL = 4, RUN = 256 * LANES };

static void prepare(layer_norm *p, lk_needs *needs) {
    needs->nanoseconds = 0.3 * (double)p->rows * (double)(p->length + 32);
}

// Runs `...` over [begin, end) by vectors, where `at` has `left` elements to go.
#define FOR_VECTORS(begin, end, ...)                                                               \
    {                                                                                              \
        int64_t at = (begin);                                                                      \
        for (const int64_t left = LANES; at + LANES <= (end); at += LANES) __VA_ARGS__             \
        const int64_t left = (end) - at;                                                           \
        if (left > 0) __VA_ARGS__                                                                  \
    }

INLINE vec load_centred(const element *from, int64_t left, element centre) {
    vec centred = vload_up_to(from, left) - centre;
    return left >= LANES ? centred : vselect(vfirst(left), centred, vsplat(0));
}

// The mean of x - centre, or of its square. A long row is summed run by run, in double.
INLINE element mean_of(const element *x, int64_t length, element centre, bool squared) {
    double total = 0;
    for (int64_t start = 0; start < length; start += RUN) {
        vec sum = {0};
        int64_t end = lk_min(start + RUN, length);
        FOR_VECTORS(start, end, {
            vec centred = load_centred(x + at, left, centre);
            sum = squared ? vfma(centred, centred, sum) : sum + centred;
        })
        total += vsum_lanes(sum);
    }
    return (element)(total / (double)length);
}

// Operands: x, gamma, beta, the residual if there is one; then y, each row's mean and reciprocal
// deviation, and x + residual if there is one.
static void run(const layer_norm *p, void *const *operands, lk_worker *worker) {
    const element *x = operands[0], *gamma = operands[1], *beta = operands[2];
    const element *residual = p->has_residual ? operands[3] : NULL;
    void *const *results = operands + 3 + p->has_residual;
    element *y = results[0], *statistics = results[1], *sums = residual ? results[2] : NULL;
    const element *values = residual ? sums : x;
    int64_t length = p->length;
    lk_range mine = lk_share(p->rows, 1, worker);
    for (int64_t first = mine.begin; first < mine.end; first += TALL) {
        int64_t end = lk_min(first + TALL, mine.end);
        if (residual)
            FOR_VECTORS(first * length, end * length, {
                vstore_up_to(sums + at,
                             vload_up_to(x + at, left) + vload_up_to(residual + at, left), left);
            })
        for (int64_t row = first; row < end; row++) {
            const element *from = values + row * length;
            bool centres = p->centres && length;
            statistics[2 * row] = centres ? from[0] + mean_of(from, length, from[0], false) : 0;
        }
        for (int64_t row = first; row < end; row++) {
            element variance = mean_of(values + row * length, length, statistics[2 * row], true);
            statistics[2 * row + 1] = (element)(1 / sqrt(variance + p->epsilon));
        }
        for (int64_t row = first; row < end; row++) {
            element mean = statistics[2 * row], scale = statistics[2 * row + 1];
            FOR_VECTORS(0, length, {
                vec normal = (vload_up_to(values + row * length + at, left) - mean) * scale;
                vec value =
                    vfma(normal, vload_up_to(gamma + at, left), vload_up_to(beta + at, left));
                vstore_up_to(y + row * length + at, value, left);
            })
        }
    }
}

LK_KERNEL(layer_norm, layer_norm, prepare, run);

static void prepare_gradient(layer_norm *p, lk_needs *needs) {
    p->parts = lk_parts_up_to(lk_min(64, p->rows / 16));
    needs->shared_bytes = p->parts * 2 * lk_round_up(p->length, 16) * ELEMENT_BYTES;
    needs->nanoseconds = 0.4 * (double)p->rows * (double)(p->length + 32);
}

// `sums` has the running gradient of gamma and, `pitch` further on, that of beta.
INLINE void differentiate_rows(const layer_norm *p, void *const *operands, element *sums,
                               int64_t pitch, int64_t row, int tall) {
    int64_t length = p->length;
    const element *g = (element *)operands[0] + row * length;
    const element *x = (element *)operands[1] + row * length, *gamma = operands[2];
    element *dx = (element *)operands[4] + row * length;
    element mean[TALL], scale[TALL], offset[TALL], slope[TALL];
    vec totals[TALL] = {0}, products[TALL] = {0};
    UNROLLED for (int i = 0; i < tall; i++) {
        mean[i] = ((element *)operands[3])[2 * (row + i)];
        scale[i] = ((element *)operands[3])[2 * (row + i) + 1];
    }
    FOR_VECTORS(0, length, {
        vec weight = vload_up_to(gamma + at, left);
        vec dgamma = vload(sums + at), dbeta = vload(sums + pitch + at);
        UNROLLED for (int i = 0; i < tall; i++) {
            vec normal = load_centred(x + i * length + at, left, mean[i]) * scale[i];
            vec upstream = vload_up_to(g + i * length + at, left), weighted = upstream * weight;
            dgamma = vfma(upstream, normal, dgamma);
            dbeta += upstream;
            totals[i] += weighted;
            products[i] = vfma(weighted, normal, products[i]);
        }
        vstore(sums + at, dgamma);
        vstore(sums + pitch + at, dbeta);
    })
    UNROLLED for (int i = 0; i < tall; i++) {
        offset[i] = p->centres ? vsum_lanes(totals[i]) / (element)length : 0;
        slope[i] = vsum_lanes(products[i]) / (element)length * scale[i];
    }
    UNROLLED for (int i = 0; i < tall; i++) FOR_VECTORS(0, length, {
        vec centred = vload_up_to(x + i * length + at, left) - mean[i];
        vec weighted = vload_up_to(g + i * length + at, left) * vload_up_to(gamma + at, left);
        vec explained = vfma(centred, vsplat(slope[i]), vsplat(offset[i]));
        vstore_up_to(dx + i * length + at, (weighted - explained) * scale[i], left);
    })
}

// Operands: y's gradient, x, gamma, the rows' statistics, then the gradients of x, gamma and beta.
static void run_gradient(const layer_norm *p, void *const *operands, lk_worker *worker) {
    int64_t pitch = lk_round_up(p->length, 16);
    element *partials = worker->shared;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        element *sums = partials + 2 * part * pitch;
        fill_elements(sums, 0, 2 * pitch);
        lk_range rows = lk_split(p->rows, TALL, part, p->parts);
        int64_t row = rows.begin;
        for (; row + TALL <= rows.end; row += TALL)
            differentiate_rows(p, operands, sums, pitch, row, TALL);
        for (; row < rows.end; row++) differentiate_rows(p, operands, sums, pitch, row, 1);
    }
    lk_barrier(worker);
    lk_add_parts(operands[5], partials, p->parts, 2 * pitch, p->length, worker);
    lk_add_parts(operands[6], partials + pitch, p->parts, 2 * pitch, p->length, worker);
}

LK_KERNEL(layer_norm_gradient, layer_norm, prepare_gradient, run_gradient);
