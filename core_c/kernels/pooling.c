// Max and average pooling. Gradients gather too, so overlapping windows need no care.
// Dtypes: float32 float64
#include "support/windows.h"

// A max pool notes each winner as the low bits of its pixel's offset, which are only ever compared.
typedef int32_t winners __attribute__((vector_size(LANES * sizeof(int32_t))));

enum { BOX_BYTES = 32 << 10, TALL = 4 };

// `divisor` is what a sum is divided by, or 0 for the number of taps inside the image.
LK_PARAMS(pooling, int64_t divisor, box_pixels, windows[];);

typedef struct {
    const element *source;
    element *target;
    int32_t *winners;
    int64_t divisor;
} job;

static void prepare(pooling *p, lk_needs *needs) {
    const lk_windows *w = (const lk_windows *)p->windows;
    double taps = 1;
    for (int i = 0; i < SPATIAL_AXES; i++)
        taps *= (double)lk_ceil_div(w->axes[i].window, w->axes[i].target_step);
    p->box_pixels = lk_pixels_within(w, BOX_BYTES, 128);
    needs->scratch_bytes = lk_sweep_bytes(w, p->box_pixels);
    needs->nanoseconds =
        0.08 * (double)lk_target_pixels(w) * (double)(w->target_channels + LANES) * (taps + 1);
}

INLINE vmask name_of(int64_t offset) { return (vmask){0} + (int32_t)offset; }

INLINE vmask load_winners(const int32_t *from, int64_t count) {
#ifdef LK_FLOAT32
    return (vmask)vload_up_to((const float *)from, count);
#else
    winners found = {0};
    memcpy(&found, from, (size_t)lk_min(count, LANES) * sizeof *from);
    return __builtin_convertvector(found, vmask);
#endif
}

INLINE void store_winners(int32_t *to, vmask names, int64_t count) {
#ifdef LK_FLOAT32
    vstore_up_to((float *)to, (vec)names, count);
#else
    winners narrow = __builtin_convertvector(names, winners);
    memcpy(to, &narrow, (size_t)lk_min(count, LANES) * sizeof *to);
#endif
}

// The first of equal values wins, and a NaN beats any number.
INLINE void find_maxima(const job *j, const lk_patch *patch, int64_t pixel, int tall, int64_t c,
                        int64_t left) {
    vec best[TALL];
    vmask names[TALL];
    const int64_t *sources = patch->sources + pixel;
    UNROLLED for (int i = 0; i < tall; i++) {
        best[i] = vload_up_to(j->source + sources[i] + c, left);
        names[i] = name_of(0);
    }
    for (int64_t tap = 1; tap < patch->taps; tap++) {
        int64_t reach = patch->reaches[tap];
        UNROLLED for (int i = 0; i < tall; i++) {
            vec value = vload_up_to(j->source + reach + sources[i] + c, left);
            vmask wins = (vmask)(value > best[i]) | (vmask)(value != value);
            best[i] = vselect(wins, value, best[i]);
            names[i] = (vmask)vselect(wins, (vec)name_of(reach), (vec)names[i]);
        }
    }
    UNROLLED for (int i = 0; i < tall; i++) {
        int64_t at = patch->targets[pixel + i] + c;
        vstore_up_to(j->target + at, best[i], left);
        if (j->winners) store_winners(j->winners + at, names[i] + name_of(sources[i]), left);
    }
}

typedef enum { ALL, WON_BY_TARGET, WON_BY_SOURCE } choice;

INLINE void add_taps(choice which, const job *j, const lk_patch *patch, int64_t pixel, int tall,
                     int64_t c, int64_t left) {
    vec sums[TALL] = {0};
    const int64_t *sources = patch->sources + pixel, *targets = patch->targets + pixel;
    for (int64_t tap = 0; tap < patch->taps; tap++) {
        UNROLLED for (int i = 0; i < tall; i++) {
            int64_t source = sources[i] + patch->reaches[tap];
            vec value = vload_up_to(j->source + source + c, left);
            if (which != ALL) {
                int64_t pooled = which == WON_BY_TARGET ? source : targets[i];
                vmask name = name_of(which == WON_BY_TARGET ? targets[i] : source);
                vmask won = load_winners(j->winners + pooled + c, left) == name;
                value = vselect(won, value, vsplat(0));
            }
            sums[i] += value;
        }
    }
    element divisor = (element)(j->divisor ? j->divisor : patch->taps);
    UNROLLED for (int i = 0; i < tall; i++)
        vstore_up_to(j->target + targets[i] + c, which == ALL ? sums[i] / divisor : sums[i], left);
}

#define average(...) add_taps(ALL, __VA_ARGS__)
#define return_to_winners(...) add_taps(WON_BY_TARGET, __VA_ARGS__)
#define take_winners(...) add_taps(WON_BY_SOURCE, __VA_ARGS__)

#define POOLING_KERNEL(name, tall, visit, target_operand, winners_operand)                         \
    static void name(const pooling *p, void *const *operands, lk_worker *worker) {                 \
        const lk_windows *w = (const lk_windows *)p->windows;                                      \
        const job j = {operands[0], target_operand, winners_operand, p->divisor};                  \
        int64_t channels = w->target_channels;                                                     \
        lk_range pixels = lk_split_pixels(w, worker->thread, worker->threads);                     \
        lk_sweep sweep = {                                                                         \
            w, pixels, p->box_pixels, worker->scratch, j.source, .target = j.target};              \
        FOR_EACH_VECTOR(&sweep, channels, tall, visit, &j)                                         \
    }                                                                                              \
    LK_KERNEL(name, pooling, prepare, name)

POOLING_KERNEL(average_pool, TALL, average, operands[1], NULL);
POOLING_KERNEL(max_pool, TALL, find_maxima, operands[1], NULL);
POOLING_KERNEL(max_pool_with_winners, TALL, find_maxima, operands[1], operands[2]);
POOLING_KERNEL(max_unpool, TALL, return_to_winners, operands[2], operands[1]);
POOLING_KERNEL(pool_winners, 1, take_winners, operands[2], operands[1]);

// Where windows do not overlap, a pixel lies in at most one, and the image is written in order.
// Operands: the pooled values, their winners, the image.
LK_PARAMS(tiling, int64_t batch, channels, image[3], pooled[3], strides[3], before[3];);

static int64_t lines_of(const tiling *p) { return p->batch * p->image[0] * p->image[1]; }

static void prepare_tiling(tiling *p, lk_needs *needs) {
    needs->nanoseconds = 0.15 * (double)(lines_of(p) * p->image[2]) * (double)(p->channels + LANES);
}

static void unpool_tiles(const tiling *given, void *const *operands, lk_worker *worker) {
    const tiling p = *given;
    const element *values = operands[0];
    const int32_t *won = operands[1];
    element *image = operands[2];
    lk_range lines = lk_share(lines_of(&p), 1, worker);
    for (int64_t line = lines.begin; line < lines.end; line++) {
        int64_t plane = line / p.image[1], to = line * p.image[2] * p.channels;
        int64_t z = (plane % p.image[0] + p.before[0]) / p.strides[0];
        int64_t y = (line % p.image[1] + p.before[1]) / p.strides[1];
        int64_t end = to + p.image[2] * p.channels, phase = p.before[2];
        int64_t first = ((plane / p.image[0] * p.pooled[0] + z) * p.pooled[1] + y) * p.pooled[2];
        int64_t windows = z < p.pooled[0] && y < p.pooled[1] ? p.pooled[2] : 0;
        for (int64_t x = 0; x < windows && to < end; to += p.channels) {
            int64_t from = (first + x) * p.channels;
            for (int64_t c = 0, left; (left = p.channels - c) > 0; c += LANES) {
                vmask wins = load_winners(won + from + c, left) == name_of(to);
                vec value = vload_up_to(values + from + c, left);
                vstore_up_to(image + to + c, vselect(wins, value, vsplat(0)), left);
            }
            if (++phase == p.strides[2]) phase = 0, x++;
        }
        fill_elements(image + to, 0, end - to);
    }
}

LK_KERNEL(max_unpool_tiles, tiling, prepare_tiling, unpool_tiles);
