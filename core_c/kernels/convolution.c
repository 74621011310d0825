// Convolution and its transpose, as products whose rows are pixels read in place.
// Dtypes: float32 float64
#include "support/product.h"
#include "support/windows.h"

// Operands: the source, the weights, the epilogue's, the target.
LK_PARAMS(convolution, LK_EPILOGUE_FIELDS int64_t groups, transposed, packs, packs_alone, thin,
          box_pixels, windows[];);

enum {
    BOX_BYTES = 256 << 10,
    DEPTH_BLOCK = (128 << 10) / (PANEL_COLUMNS * ELEMENT_BYTES),
    PIXELS_WORTH_PACKING = 48,
    // Up to this size each thread packs for itself, which is quicker than reading another core's
    // copy.
    PACKED_ALONE_BYTES = 128 << 10,
    THIN_COLUMNS = 3,
    THIN_PIXELS = 4,
};

// The product of one group: `depth` source channels under each tap give `columns` target channels.
typedef struct {
    const lk_windows *windows;
    int64_t taps, depth, columns, panels;
} layout;

static layout layout_of(const convolution *p) {
    const lk_windows *w = (const lk_windows *)p->windows;
    int64_t columns = w->target_channels / p->groups;
    return (layout){w, lk_window_taps(w), w->source_channels / p->groups, columns,
                    lk_ceil_div(columns, PANEL_COLUMNS)};
}

static lk_range columns_of(const layout *l, int64_t panel) {
    return lk_split(l->columns, LANES, panel, l->panels);
}

// Packed weights lie panel after panel, each with rows of whole vectors.
static int64_t packed_at(const layout *l, int64_t group, int64_t column) {
    return (group * lk_round_up(l->columns, LANES) + column) * l->taps * l->depth;
}

static int64_t tables_bytes(const layout *l) {
    return lk_round_up(2 * l->taps, 8) * (int64_t)sizeof(int64_t);
}

static void prepare(convolution *p, lk_needs *needs) {
    layout l = layout_of(p);
    int64_t pixels = lk_target_pixels(l.windows), phases = 1;
    for (int i = 0; i < SPATIAL_AXES; i++)
        phases *= lk_min(l.windows->axes[i].target_step, l.windows->axes[i].window);
    bool scattered = l.windows->target_channels > PANEL_COLUMNS || l.columns % LANES;
    p->packs = p->transposed || (scattered && pixels >= PIXELS_WORTH_PACKING);
    p->box_pixels = lk_pixels_within(l.windows, BOX_BYTES, 256);
    needs->scratch_bytes = lk_sweep_bytes(l.windows, p->box_pixels) + tables_bytes(&l) +
                           lk_epilogue_bytes(p, l.windows->target_channels);
    needs->nanoseconds =
        (double)p->groups * lk_product_nanoseconds(pixels, l.columns, l.taps * l.depth / phases);
    // With so few columns most lanes of a tile would idle. Dot products along the channels serve.
    p->thin = p->groups == 1 && l.columns <= THIN_COLUMNS && 2 * l.columns < LANES &&
              l.depth >= 4 * l.columns && 2 * l.depth >= LANES;
    int64_t packed = p->thin    ? l.taps * l.columns * l.depth
                     : p->packs ? packed_at(&l, p->groups, 0)
                                : 0;
    p->packs_alone = packed * ELEMENT_BYTES <= PACKED_ALONE_BYTES;
    *(p->packs_alone ? &needs->scratch_bytes : &needs->shared_bytes) += packed * ELEMENT_BYTES;
}

static void pack(const convolution *p, const layout *l, const element *weights, lk_worker *worker) {
    lk_range mine = lk_share(p->groups * l->panels * l->taps, 1, worker);
    for (int64_t unit = mine.begin; unit < mine.end; unit++) {
        int64_t tap = unit % l->taps, group = unit / l->taps / l->panels;
        lk_range columns = columns_of(l, unit / l->taps % l->panels);
        int64_t width = columns.end - columns.begin, step = lk_round_up(width, LANES);
        element *to = (element *)worker->shared + packed_at(l, group, columns.begin);
        to += tap * l->depth * step;
        if (p->transposed) {
            int64_t pitch = l->windows->source_channels;
            int64_t row = (l->taps - 1 - tap) * l->columns + columns.begin;
            lk_transpose(to, step, weights + row * pitch + group * l->depth, pitch, width,
                         l->depth);
        } else {
            int64_t pitch = l->windows->target_channels;
            const element *from = weights + tap * l->depth * pitch + group * l->columns;
            for (int64_t k = 0; k < l->depth; k++)
                if (width == PANEL_COLUMNS)
                    copy_elements(to + k * step, from + k * pitch + columns.begin, PANEL_COLUMNS);
                else
                    copy_elements(to + k * step, from + k * pitch + columns.begin, width);
        }
    }
    lk_barrier(worker);
}

// Sums over a patch's taps, a block of weights at a time. `joined` taps make one segment.
static void multiply_patch(lk_panel *panel, const layout *l, const lk_patch *patch, int64_t joined,
                           int64_t *tables) {
    int64_t *reaches = tables, *places = tables + l->taps, tap = 0;
    const lk_epilogue *epilogue = panel->epilogue;
    panel->depth = joined * l->depth;
    panel->a_segments = reaches;
    panel->b_segments = places;
    do { // at least once, since an empty sum is still a result
        panel->accumulate = tap > 0;
        int64_t count = 0;
        for (; tap < patch->taps && count * panel->depth < DEPTH_BLOCK; tap += joined, count++) {
            reaches[count] = patch->reaches[tap];
            places[count] = patch->places[tap] * l->depth * panel->b_step;
        }
        panel->segments = count;
        panel->epilogue = tap == patch->taps ? epilogue : NULL;
        lk_multiply_panel(panel);
    } while (tap < patch->taps);
}

// Lays the weights out as [tap, column, depth].
static void pack_thin(const convolution *p, const layout *l, const element *weights,
                      lk_worker *worker) {
    int64_t size = l->columns * l->depth;
    lk_range mine = lk_share(l->taps, 1, worker);
    for (int64_t tap = mine.begin; tap < mine.end; tap++) {
        element *to = (element *)worker->shared + tap * size;
        if (p->transposed)
            copy_elements(to, weights + (l->taps - 1 - tap) * size, size);
        else
            lk_transpose(to, l->depth, weights + tap * size, l->columns, l->depth, l->columns);
    }
    lk_barrier(worker);
}

typedef vec dots[THIN_PIXELS][THIN_COLUMNS];

// Adds `count` channels from the `k`th on, under every tap.
INLINE void add_dots(dots sums, const element *const *a, const element *weights, int64_t depth,
                     const lk_patch *patch, int64_t k, int64_t count, int tall, int columns) {
    for (int64_t tap = 0; tap < patch->taps; tap++) {
        int64_t reach = patch->reaches[tap] + k;
        const element *b = weights + patch->places[tap] * columns * depth + k;
        UNROLLED for (int i = 0; i < tall; i++) {
            vec x = vload_up_to(a[i] + reach, count);
            UNROLLED for (int j = 0; j < columns; j++) sums[i][j] =
                vfma(x, vload_up_to(b + j * depth, count), sums[i][j]);
        }
    }
}

INLINE void multiply_dots(const lk_panel *panel, int64_t depth, const lk_patch *patch,
                          int64_t pixel, int tall, int columns) {
    dots sums = {0};
    const element *a[THIN_PIXELS];
    UNROLLED for (int i = 0; i < tall; i++) a[i] = panel->a + patch->sources[pixel + i];
    int64_t k = 0;
    for (; k + LANES <= depth; k += LANES)
        add_dots(sums, a, panel->b, depth, patch, k, LANES, tall, columns);
    if (k < depth) add_dots(sums, a, panel->b, depth, patch, k, depth % LANES, tall, columns);
    UNROLLED for (int i = 0; i < tall; i++) {
        UNROLLED for (int j = 0; j < columns; j++) {
            int64_t at = patch->targets[pixel + i];
            panel->c[at + j] = lk_finish(panel->epilogue, vsum_lanes(sums[i][j]), at, j);
        }
    }
}

static void multiply_thin(const lk_panel *given, int64_t depth, const lk_patch *patch) {
    const lk_panel copy = *given, *panel = &copy; // which no store can change
    UNROLLED for (int columns = 1; columns <= THIN_COLUMNS; columns++) {
        if (columns != panel->columns) continue;
        int64_t pixel = 0;
        for (; pixel + THIN_PIXELS <= patch->pixels; pixel += THIN_PIXELS)
            multiply_dots(panel, depth, patch, pixel, THIN_PIXELS, columns);
        for (; pixel < patch->pixels; pixel++)
            multiply_dots(panel, depth, patch, pixel, 1, columns);
    }
}

// Threads take ranges of pixels, and share out the panels too when pixels are scarce.
static int64_t panel_parts(int64_t pixels, int64_t panels, int64_t threads) {
    int64_t best = 1;
    for (int64_t parts = 2; parts <= lk_min(panels, threads); parts++)
        if (threads % parts == 0 && panels % parts == 0 && pixels * best < 96 * threads)
            best = parts;
    return best;
}

static void run(const convolution *p, void *const *operands, lk_worker *worker) {
    layout l = layout_of(p);
    const lk_windows *w = l.windows;
    const element *source = operands[0], *weights = operands[1];
    lk_epilogue whole;
    char *scratch = worker->scratch;
    element *target = lk_read_epilogue(&whole, p, operands, w->target_channels, &scratch);
    int64_t *tables = (int64_t *)(scratch + lk_sweep_bytes(w, p->box_pixels));
    lk_worker packer = *worker;
    if (p->packs_alone)
        packer.thread = 0, packer.threads = 1, packer.shared = (char *)tables + tables_bytes(&l);
    if (p->thin)
        pack_thin(p, &l, weights, &packer);
    else if (p->packs)
        pack(p, &l, weights, &packer);

    int64_t across = panel_parts(lk_target_pixels(w), p->groups * l.panels, worker->threads);
    lk_range panels = lk_split(p->groups * l.panels, 1, worker->thread % across, across);
    lk_range pixels = lk_split_pixels(w, worker->thread / across, worker->threads / across);
    const lk_axis *last = &w->axes[SPATIAL_AXES - 1];
    bool taps_adjoin = p->groups == 1 && last->tap_reach == 1 && last->place_step == 1;
    lk_sweep sweep = {w, pixels, p->box_pixels, scratch, source, .target = target};
    sweep.others[0] = whole.gate, sweep.others[whole.gate != NULL] = whole.addend;
    sweep.tiles_per_pixel = (double)(panels.end - panels.begin) / 8;
    for (const lk_patch *patch; (patch = lk_next_patch(&sweep));) {
        for (int64_t unit = panels.begin; unit < panels.end; unit++) {
            int64_t group = unit / l.panels;
            lk_range columns = columns_of(&l, unit % l.panels);
            int64_t channel = group * l.columns + columns.begin;
            lk_epilogue epilogue = lk_epilogue_from(whole, channel, channel);
            lk_panel panel = {
                .rows = patch->pixels,
                .columns = columns.end - columns.begin,
                .a = source + group * l.depth,
                .a_step = 1,
                .a_rows = patch->sources,
                .b = weights + channel,
                .b_step = w->target_channels,
                .c = target + channel,
                .c_rows = patch->targets,
                .ahead = patch->ahead,
                .epilogue = &epilogue,
            };
            if (p->thin) {
                panel.b = packer.shared;
                multiply_thin(&panel, l.depth, patch);
                continue;
            }
            if (p->packs) {
                panel.b = (element *)packer.shared + packed_at(&l, group, columns.begin);
                panel.b_step = lk_round_up(panel.columns, LANES);
            }
            multiply_patch(&panel, &l, patch, taps_adjoin ? patch->taps_across : 1, tables);
        }
    }
    if (!p->activation) return;
    if (across > 1) {
        lk_barrier(worker);
        pixels = lk_split_pixels(w, worker->thread, worker->threads);
    }
    int64_t channels = w->target_channels;
    lk_activate(&whole, target + pixels.begin * channels, pixels.end - pixels.begin, channels,
                channels);
}

LK_KERNEL(convolution, convolution, prepare, run);
