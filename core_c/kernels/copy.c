// Moving elements: strided copies (slice, transpose, broadcast, pad), joins and fills.
// Dtypes: any
#include "support/move.h"
#include "support/walk.h"

#define NANOSECONDS_PER_BYTE 0.03
enum { SHORT_AXIS = 4, CACHED_RUN = 256 };

// Copies `shape` elements between two strided views. `cleared_bytes` of the output are zeroed
// first.
LK_PARAMS(strided, int64_t item_bytes, count, rank, shape[LK_MAX_RANK], from_offset,
          from_strides[LK_MAX_RANK], to_offset, to_strides[LK_MAX_RANK], cleared_bytes;);

static void prepare_strided(strided *p, lk_needs *needs) {
    double slowness = p->from_strides[p->rank - 1] > 1 ? 4 : 1;
    double bytes = (double)(p->count * p->item_bytes) * slowness + (double)p->cleared_bytes;
    needs->nanoseconds = bytes * NANOSECONDS_PER_BYTE;
}

// When the last two axes swap, square tiles keep both sides in the cache.
static void copy_tiles(const strided *p, const char *from, char *to, const lk_worker *worker) {
    enum { TILE = 16 };
    int64_t last = p->rank - 1, rows = p->shape[last - 1], columns = p->shape[last];
    int64_t item = p->item_bytes, bands = lk_ceil_div(rows, TILE);
    lk_range mine = lk_share(p->count / (rows * columns) * bands, 1, worker);
    for (int64_t band = mine.begin; band < mine.end; band++) {
        int64_t row = band % bands * TILE, position = (band / bands * rows + row) * columns;
        lk_walk source, target;
        lk_walk_start(&source, p->rank, p->shape, p->from_strides, position);
        lk_walk_start(&target, p->rank, p->shape, p->to_strides, position);
        for (int64_t column = 0; column < columns; column += TILE) {
            for (int64_t i = 0; i < lk_min(TILE, rows - row); i++) {
                int64_t read = source.offset + i + column * p->from_strides[last];
                int64_t written = target.offset + i * p->to_strides[last - 1] + column;
                move_run(to + written * item, 1, from + read * item, p->from_strides[last],
                         lk_min(TILE, columns - column), item);
            }
        }
    }
}

// When the last axis is as short as a pixel's channels, the runs go along the axis before it.
static void copy_across(const strided *p, const char *from, char *to, const lk_worker *worker) {
    int64_t item = p->item_bytes, last = p->rank - 1;
    lk_range mine = lk_share(p->count / p->shape[last], 64, worker);
    lk_walk source, target;
    lk_walk_start(&source, last, p->shape, p->from_strides, mine.begin);
    lk_walk_start(&target, last, p->shape, p->to_strides, mine.begin);
    for (int64_t left = mine.end - mine.begin, run; left > 0; left -= run) {
        run = lk_min(lk_min(left, lk_walk_run(&source)), CACHED_RUN);
        for (int64_t i = 0; i < p->shape[last]; i++)
            move_run(to + (target.offset + i * p->to_strides[last]) * item, p->to_strides[last - 1],
                     from + (source.offset + i * p->from_strides[last]) * item,
                     p->from_strides[last - 1], run, item);
        lk_walk_advance(&source, run);
        lk_walk_advance(&target, run);
    }
}

static void run_strided(const strided *p, void *const *operands, lk_worker *worker) {
    if (p->cleared_bytes) {
        lk_range bytes = lk_share(p->cleared_bytes, 64, worker);
        memset((char *)operands[1] + bytes.begin, 0, (size_t)(bytes.end - bytes.begin));
        lk_barrier(worker);
    }
    if (!p->count) return;
    int64_t item = p->item_bytes, last = p->rank - 1;
    const char *from = (const char *)operands[0] + p->from_offset * item;
    char *to = (char *)operands[1] + p->to_offset * item;
    if (last > 0 && p->shape[last] <= SHORT_AXIS && p->shape[last - 1] > SHORT_AXIS) {
        copy_across(p, from, to, worker);
        return;
    }
    if (last > 0 && p->from_strides[last - 1] == 1 && p->from_strides[last] > 16 &&
        p->to_strides[last] == 1) {
        copy_tiles(p, from, to, worker);
        return;
    }
    lk_range mine = lk_share(p->count, 64, worker);
    lk_walk source, target;
    lk_walk_start(&source, p->rank, p->shape, p->from_strides, mine.begin);
    lk_walk_start(&target, p->rank, p->shape, p->to_strides, mine.begin);
    for (int64_t left = mine.end - mine.begin, run; left > 0; left -= run) {
        run = lk_min(left, lk_walk_run(&source));
        move_run(to + target.offset * item, p->to_strides[last], from + source.offset * item,
                 p->from_strides[last], run, item);
        lk_walk_advance(&source, run);
        lk_walk_advance(&target, run);
    }
}

LK_KERNEL(copy_strided, strided, prepare_strided, run_strided);

// Copies operand `from` to operand `to`, one of which may be a cell.
LK_PARAMS(whole, int64_t bytes, from, to;);

static void prepare_whole(whole *p, lk_needs *needs) {
    needs->nanoseconds = (double)p->bytes * NANOSECONDS_PER_BYTE;
}

static void run_whole(const whole *p, void *const *operands, lk_worker *worker) {
    lk_range mine = lk_share(p->bytes, 64, worker);
    if (operands[p->to] == operands[p->from]) return;
    move_bytes((char *)operands[p->to] + mine.begin, (const char *)operands[p->from] + mine.begin,
               mine.end - mine.begin);
}

LK_KERNEL(copy, whole, prepare_whole, run_whole);

// Each output row is one row of each input in turn.
LK_PARAMS(join, int64_t rows, inputs, total_bytes, row_bytes[];);

static void prepare_join(join *p, lk_needs *needs) {
    for (int64_t i = 0; i < p->inputs; i++) p->total_bytes += p->row_bytes[i];
    needs->nanoseconds = (double)(p->rows * p->total_bytes) * NANOSECONDS_PER_BYTE;
}

// Stacks planes of 4-byte values as the channels of pixels.
static void interleave(const join *p, void *const *operands, const lk_worker *worker) {
    lk_range mine = lk_share(p->rows, 64, worker);
    for (int64_t row = mine.begin; row < mine.end; row += CACHED_RUN)
        for (int64_t i = 0; i < p->inputs; i++)
            move_run((char *)operands[p->inputs] + (row * p->inputs + i) * 4, p->inputs,
                     (const char *)operands[i] + row * 4, 1, lk_min(mine.end - row, CACHED_RUN), 4);
}

static void run_join(const join *p, void *const *operands, lk_worker *worker) {
    bool are_planes = p->inputs <= SHORT_AXIS;
    for (int64_t i = 0; are_planes && i < p->inputs; i++) are_planes = p->row_bytes[i] == 4;
    if (are_planes) {
        interleave(p, operands, worker);
        return;
    }
    lk_range mine = lk_share(p->rows * p->total_bytes, 64, worker);
    if (mine.begin == mine.end) return;
    char *out = operands[p->inputs];
    int64_t row = mine.begin / p->total_bytes;
    for (int64_t at = row * p->total_bytes; at < mine.end; row++) {
        for (int64_t i = 0; i < p->inputs; at += p->row_bytes[i++]) {
            int64_t begin = lk_max(at, mine.begin), end = lk_min(at + p->row_bytes[i], mine.end);
            const char *from = (const char *)operands[i] + row * p->row_bytes[i];
            if (begin < end) move_bytes(out + begin, from + (begin - at), end - begin);
        }
    }
}

LK_KERNEL(concatenate, join, prepare_join, run_join);
