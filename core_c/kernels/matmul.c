// Batched matrix products with an epilogue, shared among a team.
// Dtypes: float32 float64
#include "support/partials.h"
#include "support/product.h"

enum { PARTIALS_BYTES = 1 << 20 };

// Operands: a, b, the epilogue's, the result.
LK_PARAMS(matmul, LK_EPILOGUE_FIELDS int64_t batch, rows, columns, depth, transpose_a, transpose_b,
          depth_parts, swapped;);

static lk_product product_of(const matmul *p) {
    return (lk_product){
        .rows = p->rows,
        .columns = p->columns,
        .depth = p->depth,
        .a_step = p->transpose_a ? p->rows : p->depth,
        .b_step = p->transpose_b ? p->depth : p->columns,
        .c_step = p->columns,
        .transpose_a = p->transpose_a,
        .transpose_b = p->transpose_b,
    };
}

// With only a few columns most lanes of a tile would idle, and with only a row or two against a
// transposed `b`, packing it would cost more than the product. Dot products along the depth serve.
static bool uses_dots(const matmul *p) {
    bool thin = 4 * p->columns <= LANES || (p->transpose_b && p->rows <= 2);
    return thin && !p->transpose_a && p->depth >= 4 * LANES;
}

INLINE void finish_dot(const lk_product *p, int64_t row, int64_t column, vec products) {
    int64_t at = row * p->c_step;
    p->c[at + column] = lk_finish(&p->epilogue, vsum_lanes(products), at, column);
}

// `count` neighbouring results down a column, or along a row. Each row of `b` is a column.
INLINE void multiply_dots(const lk_product *p, const element *b, int64_t row, int64_t column,
                          int count, bool down) {
    const element *a = p->a + row * p->depth;
    const element *one = down ? b + column * p->depth : a, *many = down ? a : b + column * p->depth;
    vec sums[8] = {0};
    for (int64_t k = 0; k < p->depth; k += LANES) {
        vec common = vload_up_to(one + k, p->depth - k);
        UNROLLED for (int i = 0; i < count; i++) sums[i] =
            vfma(vload_up_to(many + i * p->depth + k, p->depth - k), common, sums[i]);
    }
    UNROLLED for (int i = 0; i < count; i++)
        finish_dot(p, row + i * down, column + i * !down, sums[i]);
}

static void multiply_by_dots(const lk_product *p, element *scratch) {
    const element *b = p->transpose_b ? p->b : scratch;
    if (!p->transpose_b) lk_transpose(scratch, p->depth, p->b, p->b_step, p->depth, p->columns);
    int64_t row = 0;
    for (; row + 8 <= p->rows; row += 8)
        for (int64_t column = 0; column < p->columns; column++)
            multiply_dots(p, b, row, column, 8, true);
    for (; row < p->rows; row++) {
        int64_t column = 0;
        for (; column + 8 <= p->columns; column += 8) multiply_dots(p, b, row, column, 8, false);
        for (; column < p->columns; column++) multiply_dots(p, b, row, column, 1, false);
    }
    lk_activate(&p->epilogue, p->c, p->rows, p->columns, p->c_step);
}

static void prepare(matmul *p, lk_needs *needs) {
    // A weight gradient can be too small to share out, over a long sum. Then the sum is cut.
    bool plain = !p->has_bias && !p->has_gate && !p->relu && !p->activation;
    int64_t affordable = PARTIALS_BYTES / ELEMENT_BYTES / lk_max(1, p->rows * p->columns);
    bool long_sum = plain && p->transpose_a && p->batch == 1;
    p->depth_parts = long_sum ? lk_parts_up_to(lk_min(lk_min(32, affordable), p->depth / 512)) : 1;
    if (plain && p->transpose_a && p->columns == 1) { // as one row, which fills the lanes
        p->columns = p->rows;
        p->rows = p->swapped = 1;
        p->transpose_b = false;
    }
    lk_product product = product_of(p);
    if (p->depth_parts > 1)
        needs->shared_bytes = p->depth_parts * p->rows * p->columns * ELEMENT_BYTES;
    needs->scratch_bytes = lk_product_scratch_bytes(&product);
    needs->nanoseconds = (double)p->batch * lk_product_nanoseconds(p->rows, p->columns, p->depth);
    if (uses_dots(p)) {
        needs->scratch_bytes = p->transpose_b ? 0 : p->depth * p->columns * ELEMENT_BYTES;
        needs->nanoseconds = 0.06 * (double)(p->batch * p->rows * p->columns) * (double)p->depth;
    }
    needs->scratch_bytes += lk_epilogue_bytes(p, p->columns);
}

static void multiply_by_depth(const matmul *p, const lk_product *whole, lk_worker *worker) {
    int64_t size = p->rows * p->columns;
    element *partials = worker->shared;
    lk_range mine = lk_share(p->depth_parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++) {
        lk_range depth = lk_split(p->depth, 1, part, p->depth_parts);
        lk_product piece = *whole;
        piece.depth = depth.end - depth.begin;
        piece.a += depth.begin * whole->a_step;
        piece.b += depth.begin * (p->transpose_b ? 1 : whole->b_step);
        piece.c = partials + part * size;
        lk_multiply(&piece, worker->scratch);
    }
    lk_barrier(worker);
    lk_add_parts(whole->c, partials, p->depth_parts, size, size, worker);
}

static void run(const matmul *p, void *const *operands, lk_worker *worker) {
    if (!p->batch || !p->rows || !p->columns) return;
    lk_product first = product_of(p);
    first.a = operands[p->swapped];
    first.b = operands[!p->swapped];
    char *scratch = worker->scratch;
    first.c = lk_read_epilogue(&first.epilogue, p, operands, p->columns, &scratch);
    if (p->depth_parts > 1) {
        multiply_by_depth(p, &first, worker);
        return;
    }
    // Whole matrices go to each thread when that is fair enough, and otherwise pieces of each.
    bool fair = p->batch >= 4 * worker->threads || p->batch % worker->threads == 0;
    int64_t pieces = fair ? 1 : worker->threads;
    lk_range mine = lk_share(p->batch * pieces, 1, worker);
    for (int64_t unit = mine.begin; unit < mine.end; unit++) {
        int64_t matrix = unit / pieces;
        lk_product product = first;
        product.a += matrix * p->rows * p->depth;
        product.b += matrix * p->depth * p->columns;
        product.c += matrix * p->rows * p->columns;
        product.epilogue = lk_epilogue_from(first.epilogue, 0, product.c - first.c);
        product = lk_product_piece(&product, unit % pieces, pieces);
        if (uses_dots(p))
            multiply_by_dots(&product, (element *)scratch);
        else
            lk_multiply(&product, scratch);
    }
}

LK_KERNEL(matmul, matmul, prepare, run);
