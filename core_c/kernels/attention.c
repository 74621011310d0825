// Scaled dot-product attention on [batch, time, heads, size], a block of queries at a time. The
// scores never leave a thread's scratch, and the way back computes them again.
// Dtypes: float32 float64
#include "support/packed.h"
#include "support/vecmath.h"

// `mask_steps` lead along the mask's batch, head and query axes; its key axis is whole. A query
// that may see no key gets zeros, or with `spreads` the mean of all the values.
LK_PARAMS(attention, int64_t batch, queries, keys, heads, key_heads, size, value_size, causal,
          spreads, has_mask, has_dropout, block, mask_steps[3];
          double scale;);

typedef uint8_t mask_bytes __attribute__((vector_size(LANES)));

// Some queries of one head.
typedef struct {
    int64_t sample, head, first, rows;
    int64_t keys;  // how many of the keys, from the first, any of them can see
    int64_t place; // of the first, counted in vectors of [batch, time, heads]
} block;

typedef struct {
    const element *query, *key, *value;
    const uint8_t *mask;
    const element *dropout; // factors for the weights, [batch, heads, queries, keys]
    void *const *rest;
} inputs;

static inputs inputs_of(const attention *p, void *const *operands) {
    return (inputs){operands[0],
                    operands[1],
                    operands[2],
                    p->has_mask ? operands[3] : NULL,
                    p->has_dropout ? operands[3 + p->has_mask] : NULL,
                    operands + 3 + p->has_mask + p->has_dropout};
}

static const uint8_t *mask_of(const attention *p, const inputs *in, const block *b, int64_t query) {
    const int64_t *steps = p->mask_steps;
    return in->mask ? in->mask + b->sample * steps[0] + b->head * steps[1] + query * steps[2]
                    : NULL;
}

// Keys past the last that a block's mask allows, such as padding, have weights of zero.
static int64_t keys_in_use(const attention *p, const inputs *in, const block *b) {
    int64_t most = 0;
    for (int64_t i = 0; i < b->rows && most < b->keys; i++) {
        const uint8_t *mask = mask_of(p, in, b, b->first + i);
        int64_t end = p->causal ? lk_min(b->keys, b->first + i + 1) : b->keys;
        while (end > 0 && !mask[end - 1]) end--;
        if (!end && p->spreads) return p->keys;
        most = lk_max(most, end);
        if (!p->mask_steps[2] && !p->causal) break;
    }
    return most;
}

static block block_at(const attention *p, const inputs *in, int64_t head, int64_t first) {
    int64_t sample = head / p->heads, rows = lk_min(p->block, p->queries - first);
    block b = {sample, head % p->heads, first,
               rows,   p->keys,         (sample * p->queries + first) * p->heads + head % p->heads};
    if (in->mask)
        b.keys = keys_in_use(p, in, &b);
    else if (p->causal)
        b.keys = lk_min(p->keys, first + rows);
    return b;
}

static int64_t either_way_size(int64_t keys, int64_t size) {
    return lk_max(packed_size(keys, size), packed_size(size, keys));
}

// Lays out one head of the keys or values, as [keys, size] or transposed.
static lk_packed pack_head(const attention *p, element *room, const element *from, int64_t size,
                           int64_t pair, bool transposed) {
    int64_t depth = transposed ? size : p->keys, columns = transposed ? p->keys : size;
    int64_t sample = pair / p->key_heads, head = pair % p->key_heads;
    lk_packed packed = packed_at(room, depth, columns);
    pack(&packed, (lk_range){0, depth}, (lk_range){0, columns},
         from + (sample * p->keys * p->key_heads + head) * size, p->key_heads * size, transposed);
    return packed;
}

// scores = the block's rows of `rows` @ `transposed`
static void score(const attention *p, const block *b, element *scores, const element *rows,
                  const lk_packed *transposed) {
    int64_t size = transposed->depth;
    lk_panel panel = {
        .rows = b->rows,
        .depth = size,
        .a = rows + b->place * size,
        .a_row_step = p->heads * size,
        .a_step = 1,
        .c = scores,
        .c_row_step = spread_step(p->keys),
    };
    multiply_packed(panel, transposed, 0, (lk_range){0, lk_round_up(b->keys, LANES)});
}

// the block's rows of `rows` = weights @ `packed`
static void mix(const attention *p, const block *b, element *rows, const element *weights,
                const lk_packed *packed, int64_t size) {
    lk_panel panel = {
        .rows = b->rows,
        .depth = b->keys,
        .a = weights,
        .a_row_step = spread_step(p->keys),
        .a_step = 1,
        .c = rows + b->place * size,
        .c_row_step = p->heads * size,
    };
    multiply_packed(panel, packed, 0, (lk_range){0, size});
}

INLINE vmask allowed_from(const uint8_t *mask, int64_t left) {
    mask_bytes bytes = {0};
    if (left >= LANES)
        memcpy(&bytes, mask, LANES);
    else
        for (int i = 0; i < left; i++) bytes[i] = mask[i];
#if defined(LK_FLOAT32) && VECTOR_BYTES == 32 // gcc would widen the lanes one by one
    return (vmask)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)bytes)) != 0;
#elif defined(LK_FLOAT32) && defined(__AVX512F__)
    return (vmask)_mm512_cvtepu8_epi32((__m128i)bytes) != 0;
#else
    return __builtin_convertvector(bytes, vmask) != 0;
#endif
}

// Turns a query's scores into weights, and says whether it could see any key.
INLINE bool softmax_row(const attention *p, element *row, int64_t keys, int64_t seen,
                        const uint8_t *mask) {
    vec highest = vsplat(LK_LOWEST), any = vsplat(0), total = vsplat(0);
    for (int64_t i = 0; i < seen; i += LANES) {
        vec x = vload(row + i) * (element)p->scale;
        if (mask || seen - i < LANES) {
            vmask allowed = mask ? allowed_from(mask + i, seen - i) : vfirst(seen - i);
            x = vselect(allowed, x, vsplat(LK_LOWEST));
            any = vselect(allowed, vsplat(1), any);
        }
        vstore(row + i, x);
        highest = vmax(x, highest);
    }
    if (!seen || (mask && vmax_lanes(any) == 0)) {
        fill_elements(row, 0, lk_round_up(keys, LANES));
        if (p->spreads) fill_elements(row, 1 / (element)keys, keys);
        return false;
    }
    element peak = vmax_lanes(highest);
    for (int64_t i = 0; i < seen; i += LANES) {
        vec power = vexp_bounded(vload(row + i) - peak);
        vstore(row + i, power);
        total += power;
    }
    element share = 1 / vsum_lanes(total);
    for (int64_t i = 0; i < keys; i += LANES)
        vstore(row + i, i < seen ? vload(row + i) * share : vsplat(0));
    return true;
}

static bool softmax_of(const attention *p, const inputs *in, const block *b, element *row,
                       int64_t query) {
    return softmax_row(p, row, b->keys, p->causal ? lk_min(b->keys, query + 1) : b->keys,
                       mask_of(p, in, b, query));
}

INLINE void drop(const attention *p, const inputs *in, const block *b, element *row,
                 int64_t query) {
    if (!in->dropout) return;
    int64_t offset = ((b->sample * p->heads + b->head) * p->queries + query) * p->keys;
    for (int64_t i = 0; i < b->keys; i += LANES)
        vstore(row + i, vload(row + i) * vload_up_to(in->dropout + offset + i, b->keys - i));
}

static void prepare_for(attention *p, lk_needs *needs, int64_t passes) {
    // As many queries as keep their scores in the second-level cache, and whole tiles of them.
    p->block = p->keys <= 64 && !p->causal ? 64 : p->keys <= 1024 ? 48 : 24;
    int64_t one_pass = p->block * spread_step(p->keys) + either_way_size(p->keys, p->size) +
                       either_way_size(p->keys, p->value_size);
    needs->scratch_bytes = passes * one_pass * ELEMENT_BYTES;
    needs->nanoseconds =
        (double)(passes * p->batch * p->heads) *
        lk_product_nanoseconds(p->queries + 4, p->keys, p->size + p->value_size + 16);
}

static void prepare(attention *p, lk_needs *needs) { prepare_for(p, needs, 1); }

static void run(const attention *p, void *const *operands, lk_worker *worker) {
    inputs in = inputs_of(p, operands);
    element *room = worker->scratch, *weights = carve(&room, p->block * spread_step(p->keys));
    element *room_for_keys = carve(&room, either_way_size(p->keys, p->size));
    int64_t blocks = lk_ceil_div(p->queries, p->block), heads = p->batch * p->heads;
    int64_t packed_pair = -1, total = heads * blocks;
    lk_packed keys = {0}, values = {0};
    lk_range mine = lk_share(total, 1, worker);
    for (int64_t unit = mine.begin; unit < mine.end; unit++) {
        int64_t head = unit / blocks, pair = head / (p->heads / p->key_heads);
        if (pair != packed_pair) {
            keys = pack_head(p, room_for_keys, in.key, p->size, pair, true);
            values = pack_head(p, room, in.value, p->value_size, pair, false);
            packed_pair = pair;
        }
        // From both ends in turn, since causal attention costs more for later queries.
        int64_t turn = unit % blocks, index = turn % 2 ? blocks - 1 - turn / 2 : turn / 2;
        block b = block_at(p, &in, head, index * p->block);
        score(p, &b, weights, in.query, &keys);
        for (int64_t i = 0; i < b.rows; i++) {
            element *row = weights + i * spread_step(p->keys);
            softmax_of(p, &in, &b, row, b.first + i);
            drop(p, &in, &b, row, b.first + i);
        }
        mix(p, &b, in.rest[0], weights, &values, p->value_size);
    }
}

LK_KERNEL(attention, attention, prepare, run);

// one head of `totals`, [keys, size], += weights^T @ the block's rows of `rows`
static void add_by_key(const attention *p, const block *b, element *totals, const element *weights,
                       const element *rows, int64_t size) {
    for (int64_t column = 0; column < size; column += PANEL_COLUMNS) {
        lk_multiply_panel(&(lk_panel){
            .rows = b->keys,
            .columns = lk_min(PANEL_COLUMNS, size - column),
            .depth = b->rows,
            .a = weights,
            .a_row_step = 1,
            .a_step = spread_step(p->keys),
            .b = rows + b->place * size + column,
            .b_step = p->heads * size,
            .c = totals + column,
            .c_row_step = p->key_heads * size,
            .accumulate = true,
        });
    }
}

// One head of a gradient of the keys or values, cleared.
static element *cleared_head(const attention *p, element *whole, int64_t size, int64_t pair) {
    int64_t sample = pair / p->key_heads;
    element *head = whole + (sample * p->keys * p->key_heads + pair % p->key_heads) * size;
    for (int64_t key = 0; key < p->keys; key++)
        fill_elements(head + key * p->key_heads * size, 0, size);
    return head;
}

// Turns the gradient of a query's weights into that of its scores.
INLINE void undo_softmax(element *gradient, const element *weights, int64_t keys, element scale) {
    vec products = vsplat(0);
    for (int64_t i = 0; i < keys; i += LANES)
        products = vfma(vload(gradient + i), vload(weights + i), products);
    element mean = vsum_lanes(products);
    for (int64_t i = 0; i < keys; i += LANES)
        vstore(gradient + i, (vload(gradient + i) - mean) * vload(weights + i) * scale);
}

static void prepare_gradient(attention *p, lk_needs *needs) { prepare_for(p, needs, 2); }

// After the inputs come the result's gradient, and then those of the queries, keys and values.
// One thread sums all that reaches a head of keys.
static void run_gradient(const attention *p, void *const *operands, lk_worker *worker) {
    inputs in = inputs_of(p, operands);
    const element *upstream = in.rest[0];
    int64_t step = spread_step(p->keys), group = p->heads / p->key_heads;
    element *room = worker->scratch;
    element *weights = carve(&room, p->block * step), *gradients = carve(&room, p->block * step);
    int64_t keys_size = either_way_size(p->keys, p->size);
    lk_range mine = lk_share(p->batch * p->key_heads, 1, worker);
    for (int64_t pair = mine.begin; pair < mine.end; pair++) {
        lk_packed keys_across = pack_head(p, room, in.key, p->size, pair, true);
        lk_packed keys = pack_head(p, room + keys_size, in.key, p->size, pair, false);
        lk_packed values = pack_head(p, room + 2 * keys_size, in.value, p->value_size, pair, true);
        element *d_keys = cleared_head(p, in.rest[2], p->size, pair);
        element *d_values = cleared_head(p, in.rest[3], p->value_size, pair);
        for (int64_t head = pair * group; head < (pair + 1) * group; head++) {
            for (int64_t first = 0; first < p->queries; first += p->block) {
                block b = block_at(p, &in, head, first);
                score(p, &b, weights, in.query, &keys_across);
                score(p, &b, gradients, upstream, &values);
                for (int64_t i = 0; i < b.rows; i++) {
                    element *row = weights + i * step, *gradient = gradients + i * step;
                    bool sees = softmax_of(p, &in, &b, row, first + i);
                    drop(p, &in, &b, gradient, first + i);
                    undo_softmax(gradient, row, b.keys, sees ? (element)p->scale : 0);
                    drop(p, &in, &b, row, first + i);
                }
                mix(p, &b, in.rest[1], gradients, &keys, p->size);
                add_by_key(p, &b, d_keys, gradients, in.query, p->size);
                add_by_key(p, &b, d_values, weights, upstream, p->value_size);
            }
        }
    }
}

LK_KERNEL(attention_gradient, attention, prepare_gradient, run_gradient);
