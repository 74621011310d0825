// Taking elements by index, and kernels that make indices.
// Dtypes: any
#include "support/indices.h"
#include "support/move.h"

// Operands: x, the indices, and the output, which is [outer, count, inner].
LK_PARAMS(gathering, INDEXING_FIELDS, item_bytes;);

static void prepare_gather(gathering *p, lk_needs *needs) {
    double row = (double)p->inner * (p->along ? 1 : 0.04 * (double)p->item_bytes);
    needs->nanoseconds = (double)(p->outer * p->count) * (1 + row);
}

// Rows of a size that is known here, such as pixels and single values, need no call to copy them.
INLINE void gather_short_rows(const gathering *p, int64_t bytes, void *const *operands,
                              lk_range mine, lk_worker *worker) {
    const void *indices = operands[1];
    char *to = (char *)operands[2] + mine.begin * bytes;
    for (int64_t row = mine.begin; row < mine.end;) {
        const char *from = (const char *)operands[0] + row / p->count * p->length * bytes;
        int64_t first = row % p->count, end = lk_min(p->count, first + mine.end - row);
        for (int64_t place = first; place < end; place++, to += bytes) {
            int64_t index = read_index(indices, p->index_bytes, place);
            if ((index = checked_index(index, p->length, p->wraps, worker)) < 0) return;
            memcpy(to, from + index * bytes, (size_t)bytes);
        }
        row += end - first;
    }
}

static void run_gather(const gathering *params, void *const *operands, lk_worker *worker) {
    const gathering p = *params;
    lk_range mine = lk_share(p.outer * p.count, 16, worker);
    if (mine.begin == mine.end) return;
    int64_t row_bytes = p.inner * p.item_bytes, place = mine.begin % p.count;
    switch (p.along ? 0 : row_bytes) {
    case 1:
        gather_short_rows(&p, 1, operands, mine, worker);
        return;
    case 3:
        gather_short_rows(&p, 3, operands, mine, worker);
        return;
    case 4:
        gather_short_rows(&p, 4, operands, mine, worker);
        return;
    case 12:
        gather_short_rows(&p, 12, operands, mine, worker);
        return;
    }
    int64_t pieces = p.along ? p.inner : 1, piece_bytes = row_bytes / pieces;
    const char *from = (const char *)operands[0] + mine.begin / p.count * p.length * row_bytes;
    const void *indices = operands[1];
    char *to = (char *)operands[2] + mine.begin * row_bytes;
    for (int64_t row = mine.begin; row < mine.end; row++) {
        for (int64_t j = 0; j < pieces; j++, to += piece_bytes) {
            int64_t index = read_index(indices, p.index_bytes, p.along ? row * p.inner + j : place);
            if ((index = checked_index(index, p.length, p.wraps, worker)) < 0) return;
            move_bytes(to, from + index * row_bytes + j * piece_bytes, piece_bytes);
        }
        if (++place == p.count) place = 0, from += p.length * row_bytes;
    }
}

LK_KERNEL(gather, gathering, prepare_gather, run_gather);

// Indices counted from the front, as int64, after checking them against a length.
LK_PARAMS(checking, int64_t count, length, wraps, index_bytes;);

static void prepare_check(checking *p, lk_needs *needs) {
    needs->nanoseconds = 0.5 * (double)p->count;
}

static void run_check(const checking *params, void *const *operands, lk_worker *worker) {
    const checking p = *params;
    int64_t *out = operands[1];
    lk_range mine = lk_share(p.count, 64, worker);
    for (int64_t i = mine.begin; i < mine.end; i++)
        out[i] =
            checked_index(read_index(operands[0], p.index_bytes, i), p.length, p.wraps, worker);
}

LK_KERNEL(check_indices, checking, prepare_check, run_check);

// 0, 1, 2, ... as int32 or int64.
LK_PARAMS(counting, int64_t count, item_bytes;);

static void prepare_iota(counting *p, lk_needs *needs) {
    needs->nanoseconds = 0.2 * (double)p->count;
}

static void run_iota(const counting *p, void *const *operands, lk_worker *worker) {
    lk_range mine = lk_share(p->count, 64, worker);
    int32_t *narrow = operands[0];
    int64_t *wide = operands[0];
    if (p->item_bytes == 4)
        for (int64_t i = mine.begin; i < mine.end; i++) narrow[i] = (int32_t)i;
    else
        for (int64_t i = mine.begin; i < mine.end; i++) wide[i] = i;
}

LK_KERNEL(iota, counting, prepare_iota, run_iota);

// For each index, the first place that holds the same one, as int32. Found with a hash table.
LK_PARAMS(matching, int64_t count, index_bytes, table_bits;);

static void prepare_first_places(matching *p, lk_needs *needs) {
    for (p->table_bits = 1; (int64_t)1 << p->table_bits < 2 * p->count;) p->table_bits++;
    needs->shared_bytes = (int64_t)sizeof(int32_t) << p->table_bits;
}

static void run_first_places(const matching *p, void *const *operands, lk_worker *worker) {
    if (worker->thread) return;
    int32_t *table = worker->shared, *out = operands[1];
    uint64_t slots = (uint64_t)1 << p->table_bits;
    memset(table, -1, slots * sizeof *table);
    for (int32_t i = 0; i < p->count; i++) {
        int64_t index = read_index(operands[0], p->index_bytes, i);
        uint64_t slot = (uint64_t)index * 0x9E3779B97F4A7C15u >> (64 - p->table_bits);
        while (table[slot] >= 0 && read_index(operands[0], p->index_bytes, table[slot]) != index)
            slot = (slot + 1) & (slots - 1);
        if (table[slot] < 0) table[slot] = i;
        out[i] = table[slot];
    }
}

LK_KERNEL(first_places, matching, prepare_first_places, run_first_places);
