// Resizes images with a separable filter. Each new row is made whole before the next: a weighted
// sum of old rows goes into a line that stays in cache, and the new pixels are summed from that.
// Dtypes: float32 float64
#include "support/pixels.h"

// Operands: the images, which may be bytes; int32 places and their weights for the new rows, each
// [new_height, row_taps]; the same for the new columns; and the result, which has the first `kept`
// channels. Places outside the image are moved to its edge.
LK_PARAMS(resampling, int64_t batch, height, width, channels, kept, new_height, row_taps, new_width,
          column_taps, is_bytes, threaded;);

static int64_t line_bytes(const resampling *p) {
    return lk_round_up((p->width * p->channels + QUAD) * ELEMENT_BYTES, 64);
}

static void prepare(resampling *p, lk_needs *needs) {
    double down = 0.08 * (double)p->row_taps * (double)(p->width * p->channels);
    double across = (double)(p->new_width * p->column_taps) * (0.5 + 0.05 * (double)p->kept);
    needs->nanoseconds = p->threaded ? (double)(p->batch * p->new_height) * (down + across) : 0;
    needs->scratch_bytes = line_bytes(p) + p->new_width * p->column_taps * 8;
}

INLINE int64_t within(int64_t place, int64_t length) {
    return lk_max(lk_min(place, length - 1), 0);
}

// The compiler vectorises these loops, with the widening of bytes.
#define DEFINE_SUM_OF_ROWS(name, type)                                                             \
    static void name(const resampling *p, element *restrict line, const type *image,               \
                     const int32_t *places, const element *weights, lk_range used) {               \
        int64_t stride = p->width * p->channels;                                                   \
        for (int64_t tap = 0; tap < p->row_taps; tap += 2) {                                       \
            int64_t next = lk_min(tap + 1, p->row_taps - 1);                                       \
            const type *a = image + within(places[tap], p->height) * stride;                       \
            const type *b = image + within(places[next], p->height) * stride;                      \
            element u = weights[tap], v = weights[next];                                           \
            if (!tap && next)                                                                      \
                for (int64_t i = used.begin; i < used.end; i++) line[i] = u * a[i] + v * b[i];     \
            else if (!tap)                                                                         \
                for (int64_t i = used.begin; i < used.end; i++) line[i] = u * a[i];                \
            else if (next > tap)                                                                   \
                for (int64_t i = used.begin; i < used.end; i++) line[i] += u * a[i] + v * b[i];    \
            else                                                                                   \
                for (int64_t i = used.begin; i < used.end; i++) line[i] += u * a[i];               \
        }                                                                                          \
    }

DEFINE_SUM_OF_ROWS(sum_of_byte_rows, uint8_t)
DEFINE_SUM_OF_ROWS(sum_of_rows, element)

INLINE void sum_of_columns(const resampling *p, int64_t taps, element *out, const element *line,
                           const int64_t *offsets, const element *weights) {
    int64_t kept = p->kept, count = p->new_width, quads = whole_quads(count, kept), x = 0;
    for (; x < quads; x++, out += kept, offsets += taps, weights += taps) {
        quad sum = weights[0] * QUAD_AT(line + offsets[0]);
        for (int64_t tap = 1; tap < taps; tap++) sum += weights[tap] * QUAD_AT(line + offsets[tap]);
        STORE_QUAD(out, sum);
    }
    for (; x < count; x++, out += kept, offsets += taps, weights += taps) {
        for (int64_t c = 0, n = kept; n > 0; c += LANES, n -= LANES) {
            vec sum = weights[0] * vload_up_to(line + offsets[0] + c, n);
            for (int64_t tap = 1; tap < taps; tap++)
                sum += weights[tap] * vload_up_to(line + offsets[tap] + c, n);
            vstore_up_to(out + c, sum, n);
        }
    }
}

static void run(const resampling *params, void *const *operands, lk_worker *worker) {
    const resampling p = *params;
    const int32_t *rows = operands[1], *columns = operands[3];
    const element *row_weights = operands[2], *column_weights = operands[4];
    lk_range mine = lk_share(p.batch * p.new_height, 1, worker);
    if (mine.begin == mine.end) return;

    element *line = worker->scratch;
    int64_t *offsets = (int64_t *)((char *)line + line_bytes(&p));
    lk_range used = {p.width * p.channels, 0};
    for (int64_t i = 0; i < p.new_width * p.column_taps; i++) {
        offsets[i] = within(columns[i], p.width) * p.channels;
        used = (lk_range){lk_min(used.begin, offsets[i]), lk_max(used.end, offsets[i] + p.kept)};
    }
    fill_elements(line + used.end, 0, QUAD);

    for (int64_t row = mine.begin; row < mine.end; row++) {
        int64_t start = row / p.new_height * p.height * p.width * p.channels;
        int64_t tap = row % p.new_height * p.row_taps;
        if (p.is_bytes)
            sum_of_byte_rows(&p, line, (const uint8_t *)operands[0] + start, rows + tap,
                             row_weights + tap, used);
        else
            sum_of_rows(&p, line, (const element *)operands[0] + start, rows + tap,
                        row_weights + tap, used);
        element *out = (element *)operands[5] + row * p.new_width * p.kept;
        if (p.column_taps == 1)
            sum_of_columns(&p, 1, out, line, offsets, column_weights);
        else if (p.column_taps == 2)
            sum_of_columns(&p, 2, out, line, offsets, column_weights);
        else
            sum_of_columns(&p, p.column_taps, out, line, offsets, column_weights);
    }
}

LK_KERNEL(resample, resampling, prepare, run);
