// Softmax, its logarithm and their gradients, along the middle axis of [outer, length, inner].
// Dtypes: float32 float64
#include "support/product.h"
#include "support/vecmath.h"

// Rows shorter than this are transposed, a tile at a time, so that each gets a lane of its own.
enum { SHORT_ROW = 32, TILE_ROWS = 64, TILE = SHORT_ROW * TILE_ROWS };

// Operands: x and the result; or with `backward`, the result's gradient, the result, and x's.
LK_PARAMS(softmax_params, int64_t outer, length, inner, logarithm, backward;);

// The vectors that one normalisation covers. Along a row they are neighbours and their lanes are
// folded together; down columns they are `step` apart, and each of `width` lanes stands alone.
typedef struct {
    bool is_row;
    int64_t end, step, width;
} span;

#define EACH_VECTOR(s, i, n)                                                                       \
    for (int64_t i = 0, n; n = s.is_row ? s.end - i : s.width, i < s.end; i += s.step)

INLINE vec load_logits(span s, const element *x, int64_t count) {
    if (!s.is_row || count >= LANES) return vload_up_to(x, count);
    return vselect(vfirst(count), vload_first(x, count), vsplat(LK_LOWEST));
}

INLINE void forward(span s, bool logarithm, const element *x, element *y) {
    vec top = vsplat(LK_LOWEST), total = vsplat(0);
    EACH_VECTOR(s, i, n) top = vmax(top, load_logits(s, x + i, n));
    if (s.is_row) top = vsplat(vmax_lanes(top));
    EACH_VECTOR(s, i, n) {
        vec shifted = load_logits(s, x + i, n) - top, power = vexp(shifted);
        total += power;
        vstore_up_to(y + i, logarithm ? shifted : power, n);
    }
    if (s.is_row) total = vsplat(vsum_lanes(total));
    vec by = logarithm ? vlog(total) : 1 / total;
    EACH_VECTOR(s, i, n) {
        vec value = vload_up_to(y + i, n);
        vstore_up_to(y + i, logarithm ? value - by : value * by, n);
    }
}

INLINE void backward(span s, bool logarithm, const element *g, const element *y, element *out) {
    vec total = vsplat(0);
    EACH_VECTOR(s, i, n) {
        vec upstream = vload_up_to(g + i, n);
        total = logarithm ? total + upstream : vfma(upstream, vload_up_to(y + i, n), total);
    }
    if (s.is_row) total = vsplat(vsum_lanes(total));
    EACH_VECTOR(s, i, n) {
        vec upstream = vload_up_to(g + i, n), value = vload_up_to(y + i, n);
        vstore_up_to(out + i,
                     logarithm ? upstream - vexp(value) * total : value * (upstream - total), n);
    }
}

INLINE void normalise(const softmax_params *p, span s, const element *first, const element *second,
                      element *out) {
    if (p->backward)
        backward(s, p->logarithm, first, second, out);
    else
        forward(s, p->logarithm, first, out);
}

static void down_columns(const softmax_params *p, int64_t step, int64_t width, const element *first,
                         const element *second, element *out) {
    normalise(p, (span){false, p->length * step, step, width}, first, second, out);
}

static void short_rows(const softmax_params *p, int64_t rows, const element *first,
                       const element *second, element *out, element *tiles) {
    lk_transpose(tiles, TILE_ROWS, first, p->length, rows, p->length);
    if (p->backward) lk_transpose(tiles + TILE, TILE_ROWS, second, p->length, rows, p->length);
    for (int64_t j = 0; j < rows; j += LANES)
        down_columns(p, TILE_ROWS, rows - j, tiles + j, tiles + TILE + j, tiles + j);
    lk_transpose(out, p->length, tiles, TILE_ROWS, p->length, rows);
}

static void prepare(softmax_params *p, lk_needs *needs) {
    if (p->inner == 1 && p->length < SHORT_ROW) needs->scratch_bytes = 2 * TILE * ELEMENT_BYTES;
    needs->nanoseconds = (double)(p->outer * p->length * p->inner) * (p->backward ? 0.3 : 0.7);
}

static void run(const softmax_params *p, void *const *operands, lk_worker *worker) {
    const element *first = operands[0], *second = operands[p->backward];
    element *out = operands[1 + p->backward];
    if (p->inner > 1) {
        int64_t groups = lk_ceil_div(p->inner, LANES);
        lk_range mine = lk_share(p->outer * groups, 2, worker);
        for (int64_t unit = mine.begin; unit < mine.end; unit++) {
            int64_t column = unit % groups * LANES;
            int64_t at = unit / groups * p->length * p->inner + column;
            down_columns(p, p->inner, p->inner - column, first + at, second + at, out + at);
        }
        return;
    }
    bool is_short = p->length < SHORT_ROW;
    lk_range mine = lk_share(p->outer, is_short ? LANES : 1, worker);
    for (int64_t row = mine.begin; row < mine.end; row += is_short ? TILE_ROWS : 1) {
        int64_t at = row * p->length, rows = lk_min(TILE_ROWS, mine.end - row);
        if (is_short)
            short_rows(p, rows, first + at, second + at, out + at, worker->scratch);
        else
            normalise(p, (span){true, p->length, LANES, 0}, first + at, second + at, out + at);
    }
}

LK_KERNEL(softmax, softmax_params, prepare, run);
