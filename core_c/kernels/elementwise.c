// Runs a chain of elementwise functions with broadcasting, block by block in the first-level
// cache. A lone op is a chain of one.
// Dtypes: any
#include "support/move.h"
#include "support/walk.h"

enum { MOST_SLOTS = 64, LONGEST_BLOCK = 512, WIDEST_ITEM = 8 };

// A slot holds one block of values: first the inputs, then the outputs, then the temporaries.
// The table has a `source` for each input, each output's item size, and a `step` for each function.
LK_PARAMS(chain, int64_t count, rank, shape[LK_MAX_RANK], inputs, outputs, temporaries, steps;
          double nanoseconds_per_element; int64_t block, is_plain, table[];);

typedef struct {
    int64_t item_bytes, strides[LK_MAX_RANK];
    int64_t period; // set by `prepare`: 0 if contiguous, else after how many values it repeats
} source;

typedef struct {
    int64_t function, result, arguments[3];
} step;

static source *sources_of(const chain *p) { return (source *)p->table; }
static const int64_t *output_sizes_of(const chain *p) {
    return (int64_t *)(sources_of(p) + p->inputs);
}
static const step *steps_of(const chain *p) {
    return (const step *)(output_sizes_of(p) + p->outputs);
}

// Room for two blocks, so that a repeating input can be read from any phase.
static int64_t slot_bytes(const chain *p) { return 2 * p->block * WIDEST_ITEM + 64; }

static int64_t period_of(const chain *p, const source *input) {
    int64_t period = 1, size = 1;
    bool contiguous = true;
    for (int64_t axis = p->rank - 1; axis >= 0; axis--) {
        contiguous &= input->strides[axis] == size || p->shape[axis] == 1;
        size *= p->shape[axis];
        if (input->strides[axis]) period = size;
    }
    return contiguous ? 0 : period;
}

static void prepare(chain *p, lk_needs *needs) {
    bool stages = p->temporaries > 0;
    for (int64_t i = 0; i < p->inputs; i++)
        stages |= (sources_of(p)[i].period = period_of(p, sources_of(p) + i)) != 0;
    p->block = lk_round_up(lk_max(1, p->count), 16);
    if (stages || p->steps > 1) p->block = lk_min(p->block, LONGEST_BLOCK);
    p->is_plain = !stages && p->steps == 1;
    if (stages) needs->scratch_bytes = (p->inputs + p->temporaries) * slot_bytes(p);
    needs->nanoseconds = (double)p->count * p->nanoseconds_per_element;
}

// Each of `count` values, `copies` times over. Constants let the compiler use shuffles.
INLINE void repeat_each(uint32_t *restrict to, const uint32_t *restrict from, int64_t count,
                        int copies) {
    for (int64_t i = 0; i < count; i++)
        for (int j = 0; j < copies; j++) to[i * copies + j] = from[i];
}

// Lays out `rows` whole runs of the last axis, which would be slow one by one if they are short.
static void expand_rows(const chain *p, const source *input, const char *from, int64_t rows,
                        char *to) {
    int64_t item = input->item_bytes, length = p->shape[p->rank - 1], bytes = length * item;
    int64_t stride = input->strides[p->rank - 1], row_stride = input->strides[p->rank - 2];
    if (row_stride == 0) {
        move_run(to, 1, from, stride, length, item);
        for (int64_t done = bytes; done < rows * bytes; done *= 2)
            move_bytes(to + done, to, lk_min(done, rows * bytes - done));
    } else if (stride == 0 && row_stride == 1 && item == 4 && length <= 4) {
        UNROLLED for (int copies = 1; copies <= 4; copies++) {
            if (copies == length) repeat_each((uint32_t *)to, (const uint32_t *)from, rows, copies);
        }
    } else {
        for (int64_t row = 0; row < rows; row++)
            move_run(to + row * bytes, 1, from + row * row_stride * item, stride, length, item);
    }
}

static void expand(const chain *p, const source *input, const char *from, int64_t position,
                   int64_t count, char *to) {
    lk_walk walk;
    lk_walk_start(&walk, p->rank, p->shape, input->strides, position);
    int64_t item = input->item_bytes, last = p->rank - 1, length = p->shape[last];
    while (count > 0) {
        int64_t run = lk_min(count, lk_walk_run(&walk)), rows = 1;
        if (last > 0 && run == length)
            rows = lk_min(count / length, p->shape[last - 1] - walk.index[last - 1]);
        if (rows > 1) {
            expand_rows(p, input, from + walk.offset * item, rows, to);
            walk.index[last - 1] += rows - 1;
            walk.offset += (rows - 1) * input->strides[last - 1];
        } else {
            move_run(to, 1, from + walk.offset * item, input->strides[last], run, item);
        }
        lk_walk_advance(&walk, run);
        to += rows * run * item;
        count -= rows * run;
    }
}

static void run(const chain *p, void *const *operands, lk_worker *worker) {
    if (p->is_plain && worker->threads == 1) { // most eager ops, whose fixed cost matters
        const step *only = steps_of(p);
        const int64_t *from = only->arguments;
        ((lk_block)(intptr_t)only->function)(p->count, operands[only->result], operands[from[0]],
                                             operands[from[1]], operands[from[2]]);
        return;
    }
    lk_range mine = lk_share(p->count, 64, worker);
    if (mine.begin == mine.end) return;
    const source *sources = sources_of(p);
    const step *steps = steps_of(p);
    char *slots[MOST_SLOTS], *scratch = worker->scratch;
    int64_t room = slot_bytes(p), longest = lk_min(p->block, mine.end - mine.begin);
    for (int64_t i = 0; i < p->temporaries; i++)
        slots[p->inputs + p->outputs + i] = scratch + (p->inputs + i) * room;
    // An input with a short period is laid out once. The others are fetched for each block.
    for (int64_t i = 0; i < p->inputs; i++) {
        int64_t period = sources[i].period;
        if (period == 1)
            move_run(scratch + i * room, 1, operands[i], 0, longest, sources[i].item_bytes);
        else if (period && period <= p->block)
            expand(p, sources + i, operands[i], 0, longest + period - 1, scratch + i * room);
    }
    for (int64_t at = mine.begin; at < mine.end; at += p->block) {
        int64_t count = lk_min(p->block, mine.end - at);
        for (int64_t i = 0; i < p->inputs; i++) {
            int64_t period = sources[i].period, item = sources[i].item_bytes;
            if (!period)
                slots[i] = (char *)operands[i] + at * item;
            else if (period <= p->block)
                slots[i] = scratch + i * room + (period > 1 ? at % period * item : 0);
            else
                expand(p, sources + i, operands[i], at, count, slots[i] = scratch + i * room);
        }
        for (int64_t i = 0; i < p->outputs; i++)
            slots[p->inputs + i] = (char *)operands[p->inputs + i] + at * output_sizes_of(p)[i];
        for (const step *next = steps; next < steps + p->steps; next++) {
            const int64_t *from = next->arguments;
            ((lk_block)(intptr_t)next->function)(count, slots[next->result], slots[from[0]],
                                                 slots[from[1]], slots[from[2]]);
        }
    }
}

LK_KERNEL(elementwise, chain, prepare, run);
