// Causal attention for generation: new keys and values join a cache, in place, and each new query
// attends to what the cache holds up to its own position. The cost follows the position, and not
// the size of the cache.
// Dtypes: float32 float64
#include "support/packed.h"
#include "support/vecmath.h"

// Operands: the cache's keys [batch, key heads, size, capacity] and values [batch, key heads,
// capacity, size]; the new queries, keys and values, as [batch, steps, heads or key heads, size];
// each sample's first new position, as int32; the result. A `window` of 0 has no bound.
LK_PARAMS(cached, int64_t batch, steps, heads, key_heads, size, capacity, window; double scale;);

enum { BLOCK = 24 }; // queries that share one pass over a head of the cache

static int64_t start_of(const cached *p, void *const *operands, int64_t sample) {
    return lk_max(0, lk_min(((const int32_t *)operands[5])[sample], p->capacity - p->steps));
}

static void append(const cached *p, void *const *operands, int64_t pair) {
    int64_t sample = pair / p->key_heads, start = start_of(p, operands, sample);
    element *keys = (element *)operands[0] + pair * p->size * p->capacity + start;
    element *values = (element *)operands[1] + (pair * p->capacity + start) * p->size;
    for (int64_t step = 0; step < p->steps; step++) {
        int64_t at = ((sample * p->steps + step) * p->key_heads + pair % p->key_heads) * p->size;
        const element *key = (const element *)operands[3] + at;
        for (int64_t i = 0; i < p->size; i++) keys[i * p->capacity + step] = key[i];
        copy_elements(values + step * p->size, (const element *)operands[4] + at, p->size);
    }
}

static lk_range seen_from(const cached *p, int64_t position) {
    return (lk_range){p->window ? lk_max(0, position + 1 - p->window) : 0, position + 1};
}

// Turns the scores within `seen` into weights, and the others within `all` into zeros.
static void softmax_within(element *row, lk_range seen, lk_range all, element scale) {
    int64_t first = seen.begin / LANES * LANES;
    vec highest = vsplat(LK_LOWEST), total = vsplat(0);
    for (int64_t i = first; i < seen.end; i += LANES) {
        vmask allowed = vfirst(lk_min(LANES, seen.end - i)) & ~vfirst(lk_max(0, seen.begin - i));
        vec x = vselect(allowed, vload(row + i) * scale, vsplat(LK_LOWEST));
        vstore(row + i, x);
        highest = vmax(x, highest);
    }
    element peak = vmax_lanes(highest);
    for (int64_t i = first; i < seen.end; i += LANES) {
        vec power = vexp(vload(row + i) - peak);
        vstore(row + i, power);
        total += power;
    }
    element share = 1 / vsum_lanes(total);
    for (int64_t i = all.begin / LANES * LANES; i < all.end; i += LANES)
        vstore(row + i, i >= first && i < seen.end ? vload(row + i) * share : vsplat(0));
}

// The queries that share a head of the cache are counted step by step, and within that by head.
static void attend(const cached *p, void *const *operands, int64_t pair, lk_range queries,
                   element *weights) {
    int64_t group = p->heads / p->key_heads, sample = pair / p->key_heads;
    int64_t start = start_of(p, operands, sample), step = spread_step(p->capacity);
    int64_t rows = queries.end - queries.begin, places[BLOCK];
    for (int64_t i = 0, query = queries.begin; i < rows; i++, query++) {
        int64_t head = pair % p->key_heads * group + query % group;
        places[i] = ((sample * p->steps + query / group) * p->heads + head) * p->size;
    }
    lk_range all = {seen_from(p, start + queries.begin / group).begin,
                    seen_from(p, start + (queries.end - 1) / group).end};
    const element *keys = (const element *)operands[0] + pair * p->size * p->capacity;
    const element *values = (const element *)operands[1] + pair * p->size * p->capacity;

    for (int64_t key = all.begin; key < all.end; key += PANEL_COLUMNS)
        lk_multiply_panel(&(lk_panel){
            .rows = rows,
            .columns = lk_min(PANEL_COLUMNS, all.end - key),
            .depth = p->size,
            .a = operands[2],
            .a_rows = places,
            .a_step = 1,
            .b = keys + key,
            .b_step = p->capacity,
            .c = weights + key,
            .c_row_step = step,
        });
    for (int64_t i = 0; i < rows; i++)
        softmax_within(weights + i * step, seen_from(p, start + (queries.begin + i) / group), all,
                       (element)p->scale);
    for (int64_t column = 0; column < p->size; column += PANEL_COLUMNS)
        lk_multiply_panel(&(lk_panel){
            .rows = rows,
            .columns = lk_min(PANEL_COLUMNS, p->size - column),
            .depth = all.end - all.begin,
            .a = weights + all.begin,
            .a_row_step = step,
            .a_step = 1,
            .b = values + all.begin * p->size + column,
            .b_step = p->size,
            .c = (element *)operands[6] + column,
            .c_rows = places,
        });
}

static void prepare(cached *p, lk_needs *needs) {
    needs->scratch_bytes = BLOCK * spread_step(p->capacity) * ELEMENT_BYTES;
    needs->nanoseconds = (double)(p->batch * p->heads) *
                         lk_product_nanoseconds(p->steps + 4, p->capacity / 2, 2 * p->size);
}

static void run(const cached *p, void *const *operands, lk_worker *worker) {
    int64_t pairs = p->batch * p->key_heads, queries = p->steps * (p->heads / p->key_heads);
    lk_range mine = lk_share(pairs, 1, worker);
    for (int64_t pair = mine.begin; pair < mine.end; pair++) append(p, operands, pair);
    lk_barrier(worker);
    // Threads take blocks in turn, since later queries cost more.
    int64_t blocks = lk_ceil_div(queries, BLOCK);
    for (int64_t unit = worker->thread; unit < pairs * blocks; unit += worker->threads) {
        int64_t first = unit % blocks * BLOCK;
        attend(p, operands, unit / blocks, (lk_range){first, lk_min(first + BLOCK, queries)},
               worker->scratch);
    }
}

LK_KERNEL(cached_attention, cached, prepare, run);
