// Sliding windows over channels-last images, for convolution and pooling.
//
// Each target pixel is computed from the source pixels under some taps. Pixels whose windows are
// cut alike by the image's edges form a patch, so padding is neither stored nor multiplied. A
// gradient is the same walk with source and target exchanged, and a patch for each stride phase.
#ifndef LK_WINDOWS_H
#define LK_WINDOWS_H

#include "product.h"

enum { SPATIAL_AXES = 3 };

// Target positions along one axis that have the same taps. `source` is under the first tap of the
// first position, and `place` is that tap's number in the whole window.
typedef struct {
    int64_t target, count, source, place, taps;
} lk_span;

typedef struct {
    int64_t targets, sources, window;
    int64_t target_step, source_step; // from one position of a span to the next
    int64_t tap_reach, place_step;    // from one tap to the next
    int64_t first_span, spans;
} lk_axis;

// The table that layerkit/ops/nn/windows.py makes. Gradients number the taps backwards.
typedef struct {
    int64_t batch, source_channels, target_channels;
    lk_axis axes[SPATIAL_AXES];
    lk_span spans[];
} lk_windows;

// Offsets are in elements. Tap t of pixel i reads at sources[i] + reaches[t].
typedef struct {
    int64_t pixels, taps;
    int64_t taps_across; // along the last axis
    int64_t *targets, *sources, *reaches, *places;
    lk_stream *ahead; // the next box of each of the sweep's tensors
} lk_patch;

// Goes through a range of target pixels by boxes that fit the cache, and each box by patches. The
// caller fills in the fields up to `tiles_per_pixel`, and leaves the rest zero.
typedef struct {
    const lk_windows *windows;
    lk_range pixels;
    int64_t box_pixels;
    void *scratch; // of lk_sweep_bytes
    const element *source, *target;
    const element *others[2]; // more that are laid out as the target is, or NULL
    double tiles_per_pixel;   // how often lk_fetch_more will be called

    lk_range box[1 + SPATIAL_AXES];
    bool in_box;
    int64_t next[SPATIAL_AXES]; // the spans of the next patch
    lk_stream ahead[5];
    lk_patch patch;
} lk_sweep;

static inline int64_t lk_window_taps(const lk_windows *w) {
    return w->axes[0].window * w->axes[1].window * w->axes[2].window;
}

static inline int64_t lk_target_pixels(const lk_windows *w) {
    return w->batch * w->axes[0].targets * w->axes[1].targets * w->axes[2].targets;
}

static inline int64_t lk_source_pixels(const lk_windows *w) {
    return w->batch * w->axes[0].sources * w->axes[1].sources * w->axes[2].sources;
}

static inline int64_t lk_sweep_bytes(const lk_windows *w, int64_t box_pixels) {
    return lk_round_up(2 * (box_pixels + lk_window_taps(w)), 8) * (int64_t)sizeof(int64_t);
}

// How many target pixels take about `bytes` together with their source, within limits.
static inline int64_t lk_pixels_within(const lk_windows *w, int64_t bytes, int64_t least) {
    int64_t pixels = lk_max(1, lk_target_pixels(w));
    int64_t each = lk_source_pixels(w) * w->source_channels / pixels + w->target_channels;
    return lk_max(least, lk_min(bytes / ELEMENT_BYTES / lk_max(1, each), 2048));
}

// The next patch, which is never empty but may have no taps, or NULL at the end.
#define lk_next_patch LK_PER_BUILD(lk_next_patch)
const lk_patch *lk_next_patch(lk_sweep *sweep);

// One of `parts` pieces of the target pixels, cut between images or lines where that is fair.
#define lk_split_pixels LK_PER_BUILD(lk_split_pixels)
lk_range lk_split_pixels(const lk_windows *windows, int64_t part, int64_t parts);

// For kernels that treat each channel alone. Calls `visit(job, patch, pixel, count, channel,
// lanes)` for each vector of channels of `count` pixels, with constants that let the compiler
// unroll it.
#define FOR_EACH_VECTOR(sweep, channels, tall, visit, job)                                         \
    (sweep)->tiles_per_pixel = 1.0 / (tall);                                                       \
    for (const lk_patch *next_; (next_ = lk_next_patch(sweep));) {                                 \
        const lk_patch patch_ = *next_;                                                            \
        int64_t pixel_ = 0;                                                                        \
        for (; pixel_ + (tall) <= patch_.pixels; pixel_ += (tall)) {                               \
            lk_fetch_more(patch_.ahead);                                                           \
            ALONG_CHANNELS_(channels, visit, job, &patch_, pixel_, tall)                           \
        }                                                                                          \
        for (; pixel_ < patch_.pixels; pixel_++)                                                   \
            ALONG_CHANNELS_(channels, visit, job, &patch_, pixel_, 1)                              \
    }

#define ALONG_CHANNELS_(channels, visit, ...)                                                      \
    {                                                                                              \
        int64_t c_ = 0;                                                                            \
        for (; c_ + LANES <= (channels); c_ += LANES) visit(__VA_ARGS__, c_, LANES);               \
        if (c_ < (channels)) visit(__VA_ARGS__, c_, (channels) - c_);                              \
    }

#endif
