// Convolution with one filter for each channel, and its gradients. Vectors run along channels.
// Dtypes: float32 float64
#include "support/partials.h"
#include "support/windows.h"

enum { BOX_BYTES = 256 << 10, TALL = 6 };

// The operands are those of convolution.c and convolution_weights.c.
LK_PARAMS(depthwise, LK_EPILOGUE_FIELDS int64_t groups, transposed, parts, box_pixels, windows[];);

typedef struct {
    int64_t tap_step;
    const element *source, *weights, *gate, *gradient;
    element *target, *sums, *bias_sums;
    lk_epilogue epilogue;
} job;

static void prepare(depthwise *p, lk_needs *needs) {
    const lk_windows *w = (const lk_windows *)p->windows;
    p->box_pixels = lk_pixels_within(w, BOX_BYTES, 256);
    needs->scratch_bytes = lk_sweep_bytes(w, p->box_pixels) + lk_epilogue_bytes(p, p->groups);
    needs->nanoseconds =
        0.04 * (double)lk_target_pixels(w) * (double)p->groups * (double)(lk_window_taps(w) + 2);
}

INLINE vec gated(const job *j, vec value, int64_t at, int64_t left) {
    return j->gate ? vselect(vload_up_to(j->gate + at, left) > 0, value, vsplat(0)) : value;
}

INLINE void convolve_vector(const job *j, const lk_patch *patch, int64_t pixel, int tall, int64_t c,
                            int64_t left) {
    vec sums[TALL] = {0};
    for (int64_t tap = 0; tap < patch->taps; tap++) {
        vec weight = vload_up_to(j->weights + patch->places[tap] * j->tap_step + c, left);
        const element *from = j->source + patch->reaches[tap] + c;
        UNROLLED for (int i = 0; i < tall; i++) sums[i] =
            vfma(vload_up_to(from + patch->sources[pixel + i], left), weight, sums[i]);
    }
    const int64_t *targets = patch->targets + pixel;
    lk_finish_vectors(&j->epilogue, sums, targets, tall, c, left);
    UNROLLED for (int i = 0; i < tall; i++) vstore_up_to(j->target + targets[i] + c, sums[i], left);
}

static void run(const depthwise *p, void *const *operands, lk_worker *worker) {
    const lk_windows *w = (const lk_windows *)p->windows;
    int64_t channels = p->groups, last_tap = (lk_window_taps(w) - 1) * channels;
    job j = {
        .tap_step = p->transposed ? -channels : channels,
        .source = operands[0],
        .weights = (element *)operands[1] + (p->transposed ? last_tap : 0),
    };
    char *scratch = worker->scratch;
    j.target = lk_read_epilogue(&j.epilogue, p, operands, channels, &scratch);
    lk_range pixels = lk_split_pixels(w, worker->thread, worker->threads);
    lk_sweep sweep = {w, pixels, p->box_pixels, scratch, j.source, .target = j.target};
    FOR_EACH_VECTOR(&sweep, channels, TALL, convolve_vector, &j)
    lk_activate(&j.epilogue, j.target + pixels.begin * channels, pixels.end - pixels.begin,
                channels, channels);
}

LK_KERNEL(depthwise, depthwise, prepare, run);

// A part holds the weights' sums and then the bias's, in rows of whole vectors.
static int64_t part_size(const depthwise *p) {
    return (lk_window_taps((const lk_windows *)p->windows) + 1) * lk_round_up(p->groups, 16);
}

static void prepare_weights(depthwise *p, lk_needs *needs) {
    prepare(p, needs);
    p->parts = lk_parts_up_to(lk_min(64, lk_target_pixels((const lk_windows *)p->windows) / 64));
    needs->shared_bytes = p->parts * part_size(p) * ELEMENT_BYTES;
}

INLINE void add_vector(const job *j, const lk_patch *patch, int64_t pixel, int tall, int64_t c,
                       int64_t left) {
    vec gradients[TALL], total = vload(j->bias_sums + c);
    const element *from[TALL];
    UNROLLED for (int i = 0; i < tall; i++) {
        int64_t at = patch->targets[pixel + i] + c;
        total += gradients[i] = gated(j, vload_up_to(j->gradient + at, left), at, left);
        from[i] = j->source + patch->sources[pixel + i] + c;
    }
    vstore(j->bias_sums + c, total);
    for (int64_t tap = 0; tap < patch->taps; tap++) {
        element *sum = j->sums + patch->places[tap] * j->tap_step + c;
        total = vsplat(0);
        UNROLLED for (int i = 0; i < tall; i++) total =
            vfma(vload_up_to(from[i] + patch->reaches[tap], left), gradients[i], total);
        vstore(sum, vload(sum) + total);
    }
}

static void run_weights(const depthwise *p, void *const *operands, lk_worker *worker) {
    const lk_windows *w = (const lk_windows *)p->windows;
    int64_t channels = p->groups, taps = lk_window_taps(w), size = part_size(p);
    job j = {.tap_step = size / (taps + 1),
             .source = operands[0],
             .gradient = operands[1],
             .gate = p->has_gate ? operands[2] : NULL};
    element *partials = worker->shared;
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        j.sums = partials + part * size;
        j.bias_sums = j.sums + taps * j.tap_step;
        fill_elements(j.sums, 0, size);
        lk_range pixels = lk_split_pixels(w, part, p->parts);
        lk_sweep sweep = {
            w, pixels, p->box_pixels, worker->scratch, j.source, .target = j.gradient};
        FOR_EACH_VECTOR(&sweep, channels, TALL, add_vector, &j)
    }
    lk_barrier(worker);
    element *weights = operands[2 + p->has_gate], *bias = operands[3 + p->has_gate];
    for (int64_t tap = 0; tap <= taps; tap++)
        lk_add_parts(tap < taps ? weights + tap * channels : bias, partials + tap * j.tap_step,
                     p->parts, size, channels, worker);
}

LK_KERNEL(depthwise_weights, depthwise, prepare_weights, run_weights);
