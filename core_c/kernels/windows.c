// Cuts the target pixels of a sliding window into boxes and patches.
// Dtypes: float32 float64
#include "support/windows.h"

lk_range lk_split_pixels(const lk_windows *w, int64_t part, int64_t parts) {
    int64_t pixels = lk_target_pixels(w), grain = 1;
    for (int axis = SPATIAL_AXES - 1; axis >= 0 && pixels; axis--) {
        int64_t larger = grain * w->axes[axis].targets, units = pixels / larger;
        if (units % parts && units < 32 * parts) break;
        grain = larger;
    }
    return lk_split(pixels, grain, part, parts);
}

// The share of a tensor of `size` elements that goes with the next `count` target pixels.
static lk_stream next_part(const lk_sweep *sweep, const element *tensor, int64_t size,
                           int64_t count) {
    int64_t pixels = lk_target_pixels(sweep->windows), first = sweep->pixels.begin;
    double each = (double)(size * ELEMENT_BYTES) / (double)pixels;
    const char *start = (const char *)tensor;
    return (lk_stream){start + (int64_t)(each * (double)first),
                       start + (int64_t)(each * (double)lk_min(first + count, pixels)),
                       .bytes_per_tile = (int64_t)(each / sweep->tiles_per_pixel)};
}

// Takes the largest box that starts the pixels left: whole images, planes or lines if it can.
static void take_box(lk_sweep *sweep) {
    const lk_windows *w = sweep->windows;
    int64_t left = sweep->pixels.end - sweep->pixels.begin, position = sweep->pixels.begin,
            pixels = 1;
    bool grows = true;
    for (int axis = SPATIAL_AXES; axis >= 0; axis--) {
        int64_t size = axis ? w->axes[axis - 1].targets : w->batch, begin = position % size;
        int64_t wanted = grows ? lk_min(size - begin, left / pixels) : 1;
        int64_t length = lk_ceil_div(wanted, lk_ceil_div(wanted, sweep->box_pixels / pixels));
        sweep->box[axis] = (lk_range){begin, begin + length};
        grows = grows && length == size;
        pixels *= length;
        position /= size;
    }
    sweep->pixels.begin += pixels;
    sweep->ahead[0] =
        next_part(sweep, sweep->source, lk_source_pixels(w) * w->source_channels, pixels);
    int64_t size = lk_target_pixels(w) * w->target_channels;
    sweep->ahead[1] = next_part(sweep, sweep->target, size, pixels);
    for (int i = 0; i < 2 && sweep->others[i]; i++)
        sweep->ahead[2 + i] = next_part(sweep, sweep->others[i], size, pixels);
}

static lk_span clip(lk_span span, const lk_axis *axis, lk_range box) {
    if (box.end - box.begin == axis->targets) return span;
    int64_t first = lk_ceil_div(lk_max(0, box.begin - span.target), axis->target_step);
    int64_t end = lk_ceil_div(lk_max(0, box.end - span.target), axis->target_step);
    span.count = lk_min(span.count, end) - first;
    span.target += first * axis->target_step;
    span.source += first * axis->source_step;
    return span;
}

// Makes a table `copies` times as long, each copy `step` further on than the one before.
static void repeat(int64_t *table, int64_t length, int64_t copies, int64_t step) {
    if (length == 1) {
        int64_t value = table[0];
        for (int64_t copy = 0; copy < copies; copy++, value += step) table[copy] = value;
        return;
    }
    for (int64_t copy = 1; copy < copies; copy++) {
        int64_t *restrict to = table + copy * length;
        const int64_t *restrict from = table;
        for (int64_t i = 0; i < length; i++) to[i] = from[i] + copy * step;
    }
}

static void describe(lk_patch *patch, const lk_windows *w, lk_range images, const lk_span *spans) {
    int64_t target = images.begin, source = images.begin, place = 0;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        target = target * w->axes[i].targets + spans[i].target;
        source = source * w->axes[i].sources + spans[i].source;
        place = place * w->axes[i].window + spans[i].place;
    }
    int64_t target_pitch = w->target_channels, source_pitch = w->source_channels, place_pitch = 1;
    patch->targets[0] = target * target_pitch;
    patch->sources[0] = source * source_pitch;
    patch->reaches[0] = 0;
    patch->places[0] = place;
    patch->pixels = patch->taps = 1;
    patch->taps_across = spans[SPATIAL_AXES - 1].taps;
    for (int i = SPATIAL_AXES - 1; i >= 0; i--) {
        const lk_axis *axis = &w->axes[i];
        repeat(patch->targets, patch->pixels, spans[i].count, axis->target_step * target_pitch);
        repeat(patch->sources, patch->pixels, spans[i].count, axis->source_step * source_pitch);
        repeat(patch->reaches, patch->taps, spans[i].taps, axis->tap_reach * source_pitch);
        repeat(patch->places, patch->taps, spans[i].taps, axis->place_step * place_pitch);
        patch->pixels *= spans[i].count;
        patch->taps *= spans[i].taps;
        target_pitch *= axis->targets;
        source_pitch *= axis->sources;
        place_pitch *= axis->window;
    }
    repeat(patch->targets, patch->pixels, images.end - images.begin, target_pitch);
    repeat(patch->sources, patch->pixels, images.end - images.begin, source_pitch);
    patch->pixels *= images.end - images.begin;
}

const lk_patch *lk_next_patch(lk_sweep *sweep) {
    const lk_windows *w = sweep->windows;
    lk_patch *patch = &sweep->patch;
    patch->targets = sweep->scratch;
    patch->sources = patch->targets + sweep->box_pixels;
    patch->reaches = patch->sources + sweep->box_pixels;
    patch->places = patch->reaches + lk_window_taps(w);
    patch->ahead = sweep->ahead;
    for (;;) {
        if (!sweep->in_box) {
            if (sweep->pixels.begin >= sweep->pixels.end) return NULL;
            take_box(sweep);
        }
        // `next` counts like an odometer, and a span outside the box skips all that lie within it.
        lk_span spans[SPATIAL_AXES];
        int i = 0;
        for (; i < SPATIAL_AXES; i++) {
            const lk_axis *axis = &w->axes[i];
            spans[i] = clip(w->spans[axis->first_span + sweep->next[i]], axis, sweep->box[i + 1]);
            if (spans[i].count <= 0) break;
        }
        int turning = i < SPATIAL_AXES ? i : SPATIAL_AXES - 1;
        while (turning >= 0 && ++sweep->next[turning] == w->axes[turning].spans)
            sweep->next[turning--] = 0;
        sweep->in_box = turning >= 0;
        if (i < SPATIAL_AXES) continue;
        describe(patch, w, sweep->box[0], spans);
        return patch;
    }
}
