// Depthwise convolution for the usual windows, and its gradients. A run of pixels along a line
// stays in registers while the window slides over it, so each source value is loaded once a line.
// Dtypes: float32 float64
#include "support/partials.h"
#include "support/product.h"

// The operands are those of convolution.c and convolution_weights.c. Pairs are (line, column). The
// window is 3, 5 or 7 columns wide and moves by 1 or 2. `before` is the convolution's padding.
// The fields from `first_has_bias` on describe a pointwise convolution that makes the source.
LK_PARAMS(sliding, LK_EPILOGUE_FIELDS int64_t transposed, batch, channels, source[2], target[2],
          window[2], strides[2], before[2], parts;
          LK_EPILOGUE_FIELDS_AS(first_) int64_t first_operands, first_channels, band;);

enum { RUN = 8, WIDEST = 7, BAND_BYTES = 256 << 10 };

// How a source column meets the taps: moving by 1, by 2, or as the transpose of those.
typedef enum { BY_ONE, BY_TWO, BACK_BY_ONE, BACK_BY_TWO } motion;

// The source column, counted from the run's first, that gives its `pixel`-th target a tap, or -1.
INLINE int column_under(motion how, int width, int pixel, int tap) {
    if (how == BY_ONE || how == BY_TWO) return pixel * (how == BY_TWO ? 2 : 1) + tap;
    int place = pixel + width - 1 - tap;
    return how == BACK_BY_ONE ? place : place % 2 ? -1 : place / 2;
}

INLINE int columns_under(motion how, int width) {
    return how == BY_TWO        ? 2 * RUN - 2 + width
           : how == BACK_BY_TWO ? (RUN + width) / 2
                                : RUN + width - 1;
}

// RUN targets in a line, at channel 0. Masks have a bit for each pixel that exists.
typedef struct {
    int64_t lines;                  // of the window that lie in the image
    uintptr_t source;               // the first column of the first of them, which may not exist
    int64_t taps;                   // the offset of that line's weights, or of their sums
    int64_t source_step, taps_step; // to the next line, in bytes and in elements
    int64_t targets[RUN];           // offsets. Those that do not exist repeat one that does.
    uint32_t source_mask, target_mask;
} run;

typedef struct {
    const sliding *p;
    int64_t tap_pitch;
    uintptr_t source;
    const element *weights, *gradient, *gate;
    element *target, *sums, *bias_sums;
    lk_epilogue epilogue;
    bool fetches; // whether the images are too large to be in the cache
} job;

static uint32_t mask_within(int64_t first, int64_t size) {
    int64_t low = lk_min(31, lk_max(0, -first)), high = lk_min(31, lk_max(0, size - first));
    return ((1u << high) - 1) & ~((1u << low) - 1);
}

// Fills in the fields that a line's runs share, and gives the offset of its first source line.
static int64_t start_line(run *r, const job *j, int64_t line) {
    const sliding *p = j->p;
    int64_t y = line % p->target[0], stride = p->strides[0], top, first;
    if (p->transposed) { // tap t reads line (y + before - t) / stride, where that is whole
        top = (y + p->before[0]) / stride;
        int64_t skipped = lk_max(0, top - p->source[0] + 1);
        first = (y + p->before[0]) % stride + skipped * stride;
        top -= skipped;
        r->lines = lk_min(lk_ceil_div(lk_max(0, p->window[0] - first), stride), top + 1);
    } else {
        top = y * stride - p->before[0];
        first = lk_max(0, -top);
        r->lines = lk_min(p->window[0], p->source[0] - top) - first;
        top += first;
    }
    r->source_step = (p->transposed ? -1 : 1) * p->source[1] * p->channels * ELEMENT_BYTES;
    r->taps = first * p->window[1] * j->tap_pitch;
    r->taps_step = (p->transposed ? stride : 1) * p->window[1] * j->tap_pitch;
    return (line / p->target[0] * p->source[0] + top) * p->source[1] * p->channels;
}

// Moves to the run that starts at column `x`, and says whether all its pixels exist.
INLINE bool place_run(run *r, const job *j, motion how, int width, int64_t line, int64_t origin,
                      int64_t x) {
    const sliding *p = j->p;
    int64_t first = how == BY_ONE   ? x - p->before[1]
                    : how == BY_TWO ? 2 * x - p->before[1]
                                    : (x + p->before[1] - width + 1) / (how == BACK_BY_TWO ? 2 : 1);
    r->source = j->source + (uintptr_t)((origin + first * p->channels) * ELEMENT_BYTES);
    r->source_mask = mask_within(first, p->source[1]);
    r->target_mask = mask_within(x, p->target[1]);
    UNROLLED for (int i = 0; i < RUN; i++) r->targets[i] =
        (line * p->target[1] + lk_max(0, lk_min(x + i, p->target[1] - 1))) * p->channels;
    return first >= 0 && first + columns_under(how, width) <= p->source[1] && x >= 0 &&
           x + RUN <= p->target[1];
}

// Whether a pixel exists. The test stays in its loop, since there is no register for its result.
INLINE bool exists(uint32_t mask, int pixel, bool is_inside) {
    if (is_inside) return true;
    __asm__ volatile("" : "+r"(mask));
    return __builtin_expect(mask >> pixel & 1, 1);
}

// Runs `...` for each source `value` of a line of the window, and each `pixel` and `tap` it serves.
#define FOR_EACH_PRODUCT(start, ...)                                                               \
    uintptr_t from_ = (start);                                                                     \
    UNROLLED_FURTHER for (int column_ = 0; column_ < 2 * RUN + WIDEST; column_++) {                \
        if (column_ >= columns_under(how, width)) continue;                                        \
        if (exists(mask, column_, is_inside)) {                                                    \
            vec value = vload_up_to((const element *)from_, left);                                 \
            UNROLLED for (int tap = 0; tap < width; tap++) {                                       \
                UNROLLED for (int pixel = 0; pixel < RUN; pixel++) {                               \
                    if (column_under(how, width, pixel, tap) == column_) __VA_ARGS__               \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        from_ += (uintptr_t)channels * ELEMENT_BYTES;                                              \
        OPAQUE(from_);                                                                             \
    }

INLINE void convolve_run(const job *j, const run *r, motion how, int width, bool is_inside,
                         int64_t channels, int64_t c, int64_t left) {
    vec sums[RUN] = {0};
    uintptr_t source = r->source + (uintptr_t)c * ELEMENT_BYTES;
    int64_t taps = r->taps + c;
    uint32_t mask = r->source_mask;
    for (int64_t lines = r->lines; lines > 0;
         lines--, source += r->source_step, taps += r->taps_step) {
        vec weights[WIDEST];
        UNROLLED for (int i = 0; i < width; i++) weights[i] =
            vload_up_to(j->weights + taps + i * channels, left);
        FOR_EACH_PRODUCT(source, add_product(&sums[pixel], value, weights[tap]);)
    }
    lk_finish_vectors(&j->epilogue, sums, r->targets, RUN, c, left);
    element *target = j->target + c;
    OPAQUE(target);
    mask = r->target_mask;
    UNROLLED for (int i = 0; i < RUN; i++) {
        if (exists(mask, i, is_inside)) vstore_up_to(target + r->targets[i], sums[i], left);
    }
}

INLINE void add_run(const job *j, const run *r, motion how, int width, bool is_inside,
                    int64_t channels, int64_t c, int64_t left) {
    vec gradients[RUN], total = vsplat(0);
    UNROLLED for (int i = 0; i < RUN; i++) {
        gradients[i] = vsplat(0);
        if (!exists(r->target_mask, i, is_inside)) continue;
        int64_t at = r->targets[i] + c;
        gradients[i] = vload_up_to(j->gradient + at, left);
        if (j->gate)
            gradients[i] = vselect(vload_up_to(j->gate + at, left) > 0, gradients[i], vsplat(0));
        total += gradients[i];
    }
    vstore(j->bias_sums + c, vload(j->bias_sums + c) + total);
    uintptr_t source = r->source + (uintptr_t)c * ELEMENT_BYTES;
    int64_t taps = r->taps + c;
    uint32_t mask = r->source_mask;
    for (int64_t lines = r->lines; lines > 0;
         lines--, source += r->source_step, taps += r->taps_step) {
        vec sums[WIDEST] = {0};
        FOR_EACH_PRODUCT(source, add_product(&sums[tap], value, gradients[pixel]);)
        UNROLLED for (int i = 0; i < width; i++) {
            element *sum = j->sums + taps + i * j->tap_pitch;
            vstore(sum, vload(sum) + sums[i]);
        }
    }
}

// Asks for the share of the next run that goes with one vector of channels. The processor's own
// prefetcher does not follow an order that goes across the columns.
INLINE void fetch_next(const job *j, const run *r, motion how, int64_t channels, int64_t c) {
    if (!j->fetches) return;
    int across = how == BY_TWO ? 2 * RUN : how == BACK_BY_TWO ? RUN / 2 : RUN;
    uintptr_t newest =
        r->source + (uintptr_t)(j->p->transposed ? 0 : (r->lines - 1) * r->source_step);
    const char *source =
        (const char *)(newest + (uintptr_t)((channels + c) * across * ELEMENT_BYTES));
    UNROLLED for (int at = 0; at < across * VECTOR_BYTES; at += 64) {
        __builtin_prefetch(source + at, 0, 2);
        if (how == BY_TWO) __builtin_prefetch(source - r->source_step + at, 0, 2);
    }
    uintptr_t target = (uintptr_t)(j->target ? j->target : j->gradient);
    target += (uintptr_t)((r->targets[0] + (channels + c) * RUN) * ELEMENT_BYTES);
    UNROLLED for (int at = 0; at < RUN * VECTOR_BYTES; at += 64)
        __builtin_prefetch((const char *)target + at, 0, 2);
}

// Going back by two, a run starts where the first tap lands on a source pixel.
#define DEFINE_LINES(name, visit, how, width)                                                      \
    static void name##_##width(const job *j, lk_range lines) {                                     \
        int64_t channels = j->p->channels, length = j->p->target[1];                               \
        for (int64_t line = lines.begin; line < lines.end; line++) {                               \
            run r;                                                                                 \
            int64_t origin = start_line(&r, j, line);                                              \
            for (int64_t x = how == BACK_BY_TWO ? -(j->p->before[1] % 2) : 0; x < length;          \
                 x += RUN) {                                                                       \
                int64_t c = 0;                                                                     \
                if (place_run(&r, j, how, width, line, origin, x))                                 \
                    for (; c + LANES <= channels; c += LANES)                                      \
                        fetch_next(j, &r, how, channels, c),                                       \
                            visit(j, &r, how, width, true, channels, c, LANES);                    \
                for (; c + LANES <= channels; c += LANES)                                          \
                    fetch_next(j, &r, how, channels, c),                                           \
                        visit(j, &r, how, width, false, channels, c, LANES);                       \
                if (c < channels)                                                                  \
                    visit(j, &r, how, width, false, channels, c, channels & (LANES - 1));          \
            }                                                                                      \
            if (j->target)                                                                         \
                lk_activate(&j->epilogue, j->target + line * length * channels, length, channels,  \
                            channels);                                                             \
        }                                                                                          \
    }

#define DEFINE_WIDTHS(name, visit, how)                                                            \
    DEFINE_LINES(name, visit, how, 3)                                                              \
    DEFINE_LINES(name, visit, how, 5) DEFINE_LINES(name, visit, how, 7)
#define WIDTHS(name) {name##_3, name##_5, name##_7}

DEFINE_WIDTHS(by_one, convolve_run, BY_ONE)
DEFINE_WIDTHS(by_two, convolve_run, BY_TWO)
DEFINE_WIDTHS(back_by_one, convolve_run, BACK_BY_ONE)
DEFINE_WIDTHS(back_by_two, convolve_run, BACK_BY_TWO)
DEFINE_WIDTHS(weights_by_one, add_run, BY_ONE)
DEFINE_WIDTHS(weights_by_two, add_run, BY_TWO)

// By motion, and then by width.
typedef void line_kernel(const job *, lk_range);
static line_kernel *const convolutions[][3] = {WIDTHS(by_one), WIDTHS(by_two), WIDTHS(back_by_one),
                                               WIDTHS(back_by_two)};
static line_kernel *const weight_sums[][3] = {WIDTHS(weights_by_one), WIDTHS(weights_by_two)};

static void convolve_lines(const job *j, lk_range lines) {
    const sliding *p = j->p;
    motion how = (p->transposed ? BACK_BY_ONE : BY_ONE) + (p->strides[1] == 2);
    convolutions[how][p->window[1] / 2 - 1](j, lines);
}

static int64_t taps_of(const sliding *p) { return p->window[0] * p->window[1]; }

static bool is_large(const sliding *p, const lk_worker *worker) {
    int64_t pixels = p->batch * (p->source[0] * p->source[1] + p->target[0] * p->target[1]);
    return pixels * p->channels * ELEMENT_BYTES > 2 * BAND_BYTES * worker->threads;
}

static void prepare(sliding *p, lk_needs *needs) {
    needs->scratch_bytes = lk_epilogue_bytes(p, p->channels);
    needs->nanoseconds = 0.03 * (double)(p->batch * p->target[0] * p->target[1]) *
                         (double)p->channels * (double)(taps_of(p) + 4);
}

static void convolve(const sliding *p, void *const *operands, lk_worker *worker) {
    job j = {p, p->channels, (uintptr_t)operands[0], .weights = operands[1],
             .fetches = is_large(p, worker)};
    char *scratch = worker->scratch;
    j.target = lk_read_epilogue(&j.epilogue, p, operands, p->channels, &scratch);
    convolve_lines(&j, lk_share(p->batch * p->target[0], 1, worker));
}

LK_KERNEL(sliding_depthwise, sliding, prepare, convolve);

// A pointwise convolution and then the depthwise one, as in an inverted residual block. The wide
// image between them is made a band of lines at a time, and never leaves the thread's cache.
static lk_product expansion_of(const sliding *p, int64_t lines) {
    return (lk_product){.rows = lines * p->source[1],
                        .columns = p->channels,
                        .depth = p->first_channels,
                        .a_step = p->first_channels,
                        .b_step = p->channels,
                        .c_step = p->channels};
}

static int64_t band_lines(const sliding *p) { return (p->band - 1) * p->strides[0] + p->window[0]; }

static int64_t band_size(const sliding *p) {
    return lk_round_up(band_lines(p) * p->source[1] * p->channels, 16);
}

static void prepare_expanded(sliding *p, lk_needs *needs) {
    prepare(p, needs);
    int64_t fitting = BAND_BYTES / ELEMENT_BYTES / (p->source[1] * p->channels);
    p->band = lk_max(1, (fitting - p->window[0]) / p->strides[0] + 1);
    lk_product product = expansion_of(p, band_lines(p));
    needs->scratch_bytes += lk_epilogue_bytes(&p->first_has_bias, p->channels) +
                            band_size(p) * ELEMENT_BYTES + lk_product_scratch_bytes(&product);
    needs->nanoseconds += lk_product_nanoseconds(p->batch * p->source[0] * p->source[1],
                                                 p->channels, p->first_channels);
}

// Operands: the pointwise convolution's inputs, then the depthwise one's but for its source.
static void convolve_expanded(const sliding *p, void *const *operands, lk_worker *worker) {
    char *scratch = worker->scratch;
    lk_epilogue first;
    job j = {p, p->channels,
             .weights =
                 lk_read_epilogue(&first, &p->first_has_bias, operands, p->channels, &scratch)};
    j.target =
        lk_read_epilogue(&j.epilogue, p, operands + p->first_operands - 1, p->channels, &scratch);
    element *band = (element *)scratch;
    int64_t length = p->source[1] * p->channels, height = p->target[0];
    lk_range mine = lk_share(p->batch * height, 1, worker), held = {0, 0}; // lines of all images
    for (int64_t line = mine.begin, count; line < mine.end; line += count) {
        count = lk_min(lk_min(p->band, mine.end - line), height - line % height);
        int64_t image = line / height * p->source[0],
                top = line % height * p->strides[0] - p->before[0];
        int64_t end = top + (count - 1) * p->strides[0] + p->window[0];
        lk_range needed = {image + lk_max(0, lk_min(top, p->source[0])),
                           image + lk_max(0, lk_min(end, p->source[0]))};
        int64_t kept = lk_max(0, held.end - needed.begin);
        if (kept)
            memmove(band, band + (needed.begin - held.begin) * length,
                    (size_t)(kept * length * ELEMENT_BYTES));
        lk_product product = expansion_of(p, needed.end - needed.begin - kept);
        product.a =
            (element *)operands[0] + (needed.begin + kept) * p->source[1] * p->first_channels;
        product.b = operands[1];
        product.c = band + kept * length;
        product.epilogue = first;
        lk_multiply(&product, band + band_size(p));
        held = needed;
        j.source = (uintptr_t)band - (uintptr_t)(held.begin * length * ELEMENT_BYTES);
        convolve_lines(&j, (lk_range){line, line + count});
    }
}

LK_KERNEL(expanded_depthwise, sliding, prepare_expanded, convolve_expanded);

static int64_t part_size(const sliding *p) {
    return (taps_of(p) + 1) * lk_round_up(p->channels, 16);
}

static void prepare_weights(sliding *p, lk_needs *needs) {
    prepare(p, needs);
    int64_t lines = p->batch * p->target[0];
    p->parts = lk_parts_up_to(lk_min(lk_min(64, lines), lines * p->target[1] / 64));
    needs->shared_bytes = p->parts * part_size(p) * ELEMENT_BYTES;
}

static void sum_weights(const sliding *p, void *const *operands, lk_worker *worker) {
    int64_t size = part_size(p), taps = taps_of(p);
    job j = {p,
             size / (taps + 1),
             (uintptr_t)operands[0],
             .gradient = operands[1],
             .gate = p->has_gate ? operands[2] : NULL,
             .fetches = is_large(p, worker)};
    element *partials = worker->shared;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        j.sums = partials + part * size;
        j.bias_sums = j.sums + taps * j.tap_pitch;
        fill_elements(j.sums, 0, size);
        weight_sums[p->strides[1] == 2][p->window[1] / 2 - 1](
            &j, lk_split(p->batch * p->target[0], 1, part, p->parts));
    }
    lk_barrier(worker);
    element *weights = operands[2 + p->has_gate], *bias = operands[3 + p->has_gate];
    for (int64_t tap = 0; tap <= taps; tap++)
        lk_add_parts(tap < taps ? weights + tap * p->channels : bias, partials + tap * j.tap_pitch,
                     p->parts, size, p->channels, worker);
}

LK_KERNEL(sliding_depthwise_weights, sliding, prepare_weights, sum_weights);
