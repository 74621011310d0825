// The gradient of a convolution's weights and bias: a product whose rows are the source's taps and
// channels, read in place, and whose sum runs over pixels.
// Dtypes: float32 float64
#include "support/partials.h"
#include "support/product.h"
#include "support/windows.h"

// Operands: the source, the target's gradient, its gate if there is one, then the two results.
LK_PARAMS(weight_gradient, int64_t groups, has_gate, parts, box_pixels, windows[];);

enum {
    BOX_BYTES = 256 << 10,
    CHUNK_ELEMENTS = (16 << 10) / ELEMENT_BYTES, // of the gradient, packed for the first cache
    PARTIALS_BYTES = 1 << 20,
    CHANNEL_GRAIN = 8,
};

typedef struct {
    const lk_windows *windows;
    int64_t depth, columns, panels; // of one group
    int64_t chunk_pixels;
    int64_t weights, part_size; // a part holds the weights' sums and then the bias's
    const element *source, *gradient, *gate;
    element *packed;
    int64_t *source_rows, *weight_rows;
} job;

static job job_of(const weight_gradient *p) {
    const lk_windows *w = (const lk_windows *)p->windows;
    job j = {w, w->source_channels / p->groups, .columns = w->target_channels / p->groups};
    j.panels = lk_ceil_div(j.columns, PANEL_COLUMNS);
    j.weights = lk_window_taps(w) * j.depth * w->target_channels;
    j.part_size = lk_round_up(j.weights + w->target_channels, 16);
    int64_t width = lk_min(lk_round_up(lk_max(j.columns, 1), LANES), PANEL_COLUMNS);
    j.chunk_pixels = lk_min(128, CHUNK_ELEMENTS / width);
    return j;
}

static void prepare(weight_gradient *p, lk_needs *needs) {
    job j = job_of(p);
    int64_t pixels = lk_target_pixels(j.windows), rows = lk_window_taps(j.windows) * j.depth;
    int64_t affordable = PARTIALS_BYTES / (j.part_size * ELEMENT_BYTES);
    p->parts = lk_parts_up_to(lk_min(lk_min(64, pixels / 256), lk_max(affordable, pixels / 4096)));
    p->box_pixels = lk_pixels_within(j.windows, BOX_BYTES, 256);
    needs->shared_bytes = p->parts * j.part_size * ELEMENT_BYTES;
    needs->scratch_bytes =
        CHUNK_ELEMENTS * ELEMENT_BYTES + lk_sweep_bytes(j.windows, p->box_pixels) + 2 * rows * 8;
    needs->nanoseconds = (double)p->groups * lk_product_nanoseconds(rows + 4, j.columns, pixels);
}

// Gathers one panel of the gradient through its gate, and adds it to `bias` unless that is NULL.
INLINE void pack_vectors(const job *j, const int64_t *pixels, int64_t count, int64_t channel,
                         int64_t width, element *bias, int vectors) {
    const element *gradient = j->gradient, *gate = j->gate;
    element *to = j->packed;
    vec sums[PANEL_VECTORS] = {0};
    for (int64_t i = 0; i < count; i++) {
        int64_t at = pixels[i] + channel;
        UNROLLED for (int v = 0; v < vectors; v++, at += LANES, to += LANES) {
            int64_t left = v < vectors - 1 ? LANES : width - v * LANES;
            vec value = vload_up_to(gradient + at, left);
            if (gate) value = vselect(vload_up_to(gate + at, left) > 0, value, vsplat(0));
            vstore(to, value);
            sums[v] += value;
        }
    }
    for (int v = 0; v < vectors && bias; v++, bias += LANES, width -= LANES)
        vstore_up_to(bias, vload_up_to(bias, width) + sums[v], width);
}

static void pack(const job *j, const int64_t *pixels, int64_t count, int64_t channel, int64_t width,
                 element *bias) {
    UNROLLED for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (vectors == lk_ceil_div(width, LANES))
            pack_vectors(j, pixels, count, channel, width, bias, vectors);
    }
}

// The target channels of a panel, counting through all the groups.
static lk_range channels_of(const job *j, int64_t panel) {
    lk_range columns = lk_split(j->columns, LANES, panel % j->panels, j->panels);
    int64_t first = panel / j->panels * j->columns;
    return (lk_range){first + columns.begin, first + columns.end};
}

// A thread's piece of one part's sums. The piece with the first source channel has the bias.
typedef struct {
    element *sums;
    lk_range panels, depth;
} piece;

static void clear(const job *j, const piece *mine) {
    int64_t pitch = j->windows->target_channels, first = channels_of(j, mine->panels.begin).begin;
    int64_t width = channels_of(j, mine->panels.end - 1).end - first;
    for (int64_t tap = 0; tap < lk_window_taps(j->windows); tap++)
        for (int64_t k = mine->depth.begin; k < mine->depth.end; k++)
            fill_elements(mine->sums + (tap * j->depth + k) * pitch + first, 0, width);
    if (mine->depth.begin == 0) fill_elements(mine->sums + j->weights + first, 0, width);
}

static void add_patch(const job *j, const piece *mine, const lk_patch *patch) {
    int64_t rows = 0, pitch = j->windows->target_channels;
    for (int64_t tap = 0; tap < patch->taps; tap++) {
        int64_t reach = patch->reaches[tap], row = patch->places[tap] * j->depth;
        for (int64_t k = mine->depth.begin; k < mine->depth.end; k++, rows++) {
            j->source_rows[rows] = reach + k;
            j->weight_rows[rows] = (row + k) * pitch;
        }
    }
    int64_t chunks = lk_ceil_div(patch->pixels, j->chunk_pixels);
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        lk_range pixels = lk_split(patch->pixels, 1, chunk, chunks);
        for (int64_t panel = mine->panels.begin; panel < mine->panels.end; panel++) {
            lk_range channels = channels_of(j, panel);
            int64_t width = channels.end - channels.begin, count = pixels.end - pixels.begin;
            element *bias = mine->depth.begin ? NULL : mine->sums + j->weights + channels.begin;
            pack(j, patch->targets + pixels.begin, count, channels.begin, width, bias);
            lk_multiply_panel(&(lk_panel){
                .rows = rows,
                .columns = width,
                .depth = 1,
                .a = j->source + panel / j->panels * j->depth,
                .a_rows = j->source_rows,
                .a_run = mine->depth.end - mine->depth.begin,
                .segments = count,
                .a_segments = patch->sources + pixels.begin,
                .b = j->packed,
                .b_step = lk_round_up(width, LANES),
                .c = mine->sums + channels.begin,
                .c_rows = j->weight_rows,
                .accumulate = true,
                .ahead = patch->ahead,
            });
        }
    }
}

// Into how many slices to cut the source channels so that the busiest thread is done soonest.
static int64_t depth_slices(const job *j, int64_t units, int64_t threads) {
    int64_t best = 1, least = INT64_MAX;
    for (int64_t slices = 1; slices <= lk_min(threads, j->depth / CHANNEL_GRAIN); slices++) {
        int64_t rows =
            lk_split(j->depth, CHANNEL_GRAIN, 0, slices).end * lk_window_taps(j->windows);
        int64_t cost = lk_ceil_div(units * slices, threads) * (rows + 8);
        if (cost < least) best = slices, least = cost;
    }
    return best;
}

static void run(const weight_gradient *p, void *const *operands, lk_worker *worker) {
    job j = job_of(p);
    j.source = operands[0];
    j.gradient = operands[1];
    j.gate = p->has_gate ? operands[2] : NULL;
    j.packed = worker->scratch;
    char *tables = (char *)(j.packed + CHUNK_ELEMENTS);
    j.source_rows = (int64_t *)(tables + lk_sweep_bytes(j.windows, p->box_pixels));
    j.weight_rows = j.source_rows + lk_window_taps(j.windows) * j.depth;

    element *partials = worker->shared;
    int64_t panels = p->groups * j.panels;
    int64_t slices = depth_slices(&j, p->parts * panels, worker->threads);
    lk_range units = lk_share(p->parts * slices * panels, 1, worker);
    while (units.begin < units.end) {
        int64_t panel = units.begin % panels, part = units.begin / panels / slices;
        piece mine = {partials + part * j.part_size,
                      {panel, lk_min(panels, panel + units.end - units.begin)},
                      lk_split(j.depth, CHANNEL_GRAIN, units.begin / panels % slices, slices)};
        units.begin += mine.panels.end - panel;
        clear(&j, &mine);
        lk_range pixels = lk_split_pixels(j.windows, part, p->parts);
        int64_t rows = lk_window_taps(j.windows) * (mine.depth.end - mine.depth.begin);
        int64_t tiles = (rows / 8 + 1) * (mine.panels.end - panel);
        lk_sweep sweep = {j.windows,
                          pixels,
                          p->box_pixels,
                          tables,
                          j.source,
                          j.gradient,
                          .tiles_per_pixel = (double)tiles / (double)j.chunk_pixels};
        for (const lk_patch *patch; (patch = lk_next_patch(&sweep));) add_patch(&j, &mine, patch);
    }
    lk_barrier(worker);
    element *weights = operands[2 + p->has_gate], *bias = operands[3 + p->has_gate];
    lk_add_parts(weights, partials, p->parts, j.part_size, j.weights, worker);
    lk_add_parts(bias, partials + j.weights, p->parts, j.part_size, j.windows->target_channels,
                 worker);
}

LK_KERNEL(convolution_weights, weight_gradient, prepare, run);
