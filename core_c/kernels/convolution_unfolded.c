// Convolution with many weights, and their gradient. Each window is copied out as a row, and a
// plain matrix product does the rest. The convolution has convolution.c's bits.
// Dtypes: float32 float64
#include "support/partials.h"
#include "support/windows.h"

// Operands: the source, the weights, the epilogue's, the target. There is one group.
LK_PARAMS(unfolded, LK_EPILOGUE_FIELDS int64_t block_pixels, windows[];);

enum { MOST_PIXELS = 216, SUMMED_PIXELS = 256, PARTIALS_BYTES = 2 << 20 };

static lk_product product_of(const lk_windows *w, int64_t rows) {
    int64_t depth = lk_window_taps(w) * w->source_channels;
    return (lk_product){.rows = rows,
                        .columns = w->target_channels,
                        .depth = depth,
                        .a_step = spread_step(depth),
                        .b_step = w->target_channels,
                        .c_step = w->target_channels};
}

static void prepare(unfolded *p, lk_needs *needs) {
    const lk_windows *w = (const lk_windows *)p->windows;
    p->block_pixels =
        lk_rows_to_keep(lk_min(lk_target_pixels(w), MOST_PIXELS), product_of(w, 0).depth);
    lk_product block = product_of(w, p->block_pixels);
    needs->scratch_bytes = lk_epilogue_bytes(p, block.columns) + lk_sweep_bytes(w, block.rows) +
                           block.rows * block.a_step * ELEMENT_BYTES +
                           lk_product_scratch_bytes(&block);
    needs->nanoseconds = lk_product_nanoseconds(lk_target_pixels(w), block.columns, block.depth);
}

static void unfold(element *rows, int64_t step, lk_sweep *sweep) {
    int64_t channels = sweep->windows->source_channels, taps = lk_window_taps(sweep->windows);
    int64_t first = sweep->pixels.begin;
    for (const lk_patch *patch; (patch = lk_next_patch(sweep));) {
        for (int64_t i = 0; i < patch->pixels; i++) {
            element *row =
                rows + (patch->targets[i] / sweep->windows->target_channels - first) * step;
            const element *from = sweep->source + patch->sources[i];
            if (patch->taps < taps) fill_elements(row, 0, taps * channels);
            for (int64_t tap = 0; tap < patch->taps; tap++)
                copy_elements(row + patch->places[tap] * channels, from + patch->reaches[tap],
                              channels);
        }
    }
}

static void run(const unfolded *p, void *const *operands, lk_worker *worker) {
    const lk_windows *w = (const lk_windows *)p->windows;
    lk_product block = product_of(w, 0);
    lk_epilogue epilogue;
    char *tables = worker->scratch;
    element *target = lk_read_epilogue(&epilogue, p, operands, block.columns, &tables);
    element *rows = (element *)(tables + lk_sweep_bytes(w, p->block_pixels));

    int64_t across = lk_column_parts(lk_target_pixels(w), block.columns, worker->threads);
    lk_range columns = lk_split(block.columns, LANES, worker->thread % across, across);
    lk_range mine = lk_split_pixels(w, worker->thread / across, worker->threads / across);
    block.a = rows;
    block.b = (element *)operands[1] + columns.begin;
    block.columns = columns.end - columns.begin;
    int64_t tall = even_block(mine.end - mine.begin, p->block_pixels, 1);
    for (int64_t pixel = mine.begin; pixel < mine.end; pixel += tall) {
        block.rows = lk_min(tall, mine.end - pixel);
        unfold(rows, block.a_step,
               &(lk_sweep){w,
                           {pixel, pixel + block.rows},
                           p->block_pixels,
                           tables,
                           operands[0],
                           target,
                           .tiles_per_pixel = 1});
        block.c = target + pixel * block.c_step + columns.begin;
        block.epilogue = lk_epilogue_from(epilogue, columns.begin, block.c - target);
        lk_multiply(&block, rows + p->block_pixels * block.a_step);
    }
}

LK_KERNEL(unfolded_convolution, unfolded, prepare, run);

// Operands: the source, the target's gradient, then those of the weights and the bias.
LK_PARAMS(unfolded_gradient, int64_t parts, windows[];);

static lk_product gradient_product(const lk_windows *w) {
    lk_product product = product_of(w, 0);
    product.rows = product.depth;
    product.depth = lk_rows_to_keep(SUMMED_PIXELS, product.rows);
    product.transpose_a = true;
    return product;
}

static void prepare_gradient(unfolded_gradient *p, lk_needs *needs) {
    const lk_windows *w = (const lk_windows *)p->windows;
    lk_product product = gradient_product(w);
    int64_t pixels = lk_target_pixels(w),
            bytes = lk_part_size(product.rows * product.columns, product.columns) * ELEMENT_BYTES;
    p->parts =
        lk_parts_up_to(lk_min(lk_min(64, pixels / (2 * SUMMED_PIXELS)), PARTIALS_BYTES / bytes));
    needs->shared_bytes = p->parts > 1 ? p->parts * bytes : 0;
    needs->scratch_bytes = lk_sweep_bytes(w, product.depth) +
                           product.depth * product.a_step * ELEMENT_BYTES +
                           lk_product_scratch_bytes(&product);
    needs->nanoseconds = lk_product_nanoseconds(product.rows, product.columns, pixels);
}

static void add_rows(element *sums, const lk_product *p) {
    for (int64_t c = 0, left; (left = p->columns - c) > 0; c += LANES) {
        vec sum = vsplat(0);
        for (int64_t row = 0; row < p->depth; row++)
            sum += vload_up_to(p->b + row * p->b_step + c, left);
        vstore_up_to(sums + c, p->accumulate ? vload_up_to(sums + c, left) + sum : sum, left);
    }
}

static void sum_part(const lk_windows *w, void *const *operands, lk_range pixels, lk_range columns,
                     element *weights, element *bias, char *scratch) {
    lk_product block = gradient_product(w);
    int64_t most = block.depth;
    element *rows = (element *)(scratch + lk_sweep_bytes(w, most));
    block.a = rows;
    block.c = weights + columns.begin;
    block.columns = columns.end - columns.begin;
    int64_t tall = even_block(pixels.end - pixels.begin, most, 1), pixel = pixels.begin;
    do { // at least once, since an empty sum is still a result
        block.depth = lk_min(tall, pixels.end - pixel);
        block.b = (element *)operands[1] + pixel * block.b_step + columns.begin;
        unfold(rows, block.a_step,
               &(lk_sweep){w,
                           {pixel, pixel + block.depth},
                           most,
                           scratch,
                           operands[0],
                           operands[1],
                           .tiles_per_pixel = 1});
        lk_multiply(&block, rows + most * block.a_step);
        add_rows(bias + columns.begin, &block);
        block.accumulate = true;
    } while ((pixel += tall) < pixels.end);
}

static void run_gradient(const unfolded_gradient *p, void *const *operands, lk_worker *worker) {
    const lk_windows *w = (const lk_windows *)p->windows;
    lk_product whole = gradient_product(w);
    lk_sums sums = {p->parts, whole.rows * whole.columns, whole.columns, operands[2], operands[3]};
    for (lk_portion mine = lk_first_portion(&sums, worker); lk_next_portion(&mine, &sums, worker);)
        sum_part(w, operands, lk_split(lk_target_pixels(w), 1, mine.part, p->parts), mine.columns,
                 mine.weights, mine.bias, worker->scratch);
    lk_add_portions(&sums, worker);
}

LK_KERNEL(unfolded_convolution_weights, unfolded_gradient, prepare_gradient, run_gradient);
