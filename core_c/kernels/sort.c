// Ordering and searching rows. Values of any dtype are compared as unsigned keys, NaN last.
// Dtypes: any
#include "support/simd.h"

enum { FEW = 24 };

INLINE uint64_t float_key(uint64_t bits, uint64_t sign, uint64_t infinity) {
    uint64_t size = bits & (sign - 1);
    return size > infinity ? sign + infinity + 1 : bits & sign ? sign - size : sign + size;
}

INLINE uint64_t key_at(const void *values, int64_t place, int64_t item_bytes, bool is_float,
                       bool is_signed) {
    uint64_t sign = (uint64_t)is_signed << (8 * item_bytes - 1);
    if (item_bytes == 1) return ((const uint8_t *)values)[place] ^ sign;
    if (item_bytes == 2) return ((const uint16_t *)values)[place] ^ sign;
    uint64_t bits =
        item_bytes == 4 ? ((const uint32_t *)values)[place] : ((const uint64_t *)values)[place];
    if (!is_float) return bits ^ sign;
    return float_key(bits, sign, item_bytes == 4 ? 0x7F800000 : 0x7FF0000000000000);
}

// The int32 places of the first `kept` values of each row, in order. Ties keep their order.
LK_PARAMS(ordering, int64_t rows, length, kept, descending, item_bytes, is_float, is_signed;);

typedef struct {
    uint64_t key;
    int32_t place;
} entry;

// Adds to a sorted list of `count` entries, which grows no longer than `room`.
INLINE void insert(entry *list, int64_t count, int64_t room, entry next) {
    if (count >= room && next.key >= list[room - 1].key) return;
    int64_t i = lk_min(count, room - 1);
    for (; i > 0 && list[i - 1].key > next.key; i--) list[i] = list[i - 1];
    list[i] = next;
}

// Sorts a byte at a time from the lowest, between two lists. Returns the one that it ends in.
static entry *radix_sort(entry *list, entry *spare, int64_t count, int64_t key_bytes) {
    for (int shift = 0; shift < 8 * key_bytes; shift += 8) {
        int32_t starts[257] = {0};
        for (int64_t i = 0; i < count; i++) starts[(list[i].key >> shift & 255) + 1]++;
        if (starts[(list[0].key >> shift & 255) + 1] == count) continue;
        for (int digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++) spare[starts[list[i].key >> shift & 255]++] = list[i];
        entry *sorted = spare;
        spare = list, list = sorted;
    }
    return list;
}

static bool inserts(const ordering *p) { return p->kept <= FEW || p->length <= 2 * FEW; }

static void prepare_order(ordering *p, lk_needs *needs) {
    needs->scratch_bytes = (inserts(p) ? p->kept : 2 * p->length) * (int64_t)sizeof(entry);
    needs->nanoseconds = (double)(p->rows * p->length) * (p->kept <= FEW ? 2 : 10);
}

static void run_order(const ordering *params, void *const *operands, lk_worker *worker) {
    const ordering p = *params;
    const void *values = operands[0];
    lk_range mine = lk_share(p.rows, 1, worker);
    for (int64_t row = mine.begin; row < mine.end; row++) {
        entry *list = worker->scratch;
        for (int32_t i = 0; i < p.length; i++) {
            uint64_t key =
                key_at(values, row * p.length + i, p.item_bytes, p.is_float, p.is_signed);
            entry next = {p.descending ? ~key : key, i};
            if (inserts(&p))
                insert(list, i, p.kept, next);
            else
                list[i] = next;
        }
        if (!inserts(&p)) list = radix_sort(list, list + p.length, p.length, p.item_bytes);
        int32_t *out = (int32_t *)operands[1] + row * p.kept;
        for (int64_t i = 0; i < p.kept; i++) out[i] = list[i].place;
    }
}

LK_KERNEL(order, ordering, prepare_order, run_order);

// For each of a row's `count` values, the int32 place where it belongs in that row's sorted list.
LK_PARAMS(bisection, int64_t rows, length, count, right, item_bytes, is_float, is_signed;);

static void prepare_bisect(bisection *p, lk_needs *needs) {
    needs->nanoseconds = (double)(p->rows * p->count) * 3 * log2((double)p->length + 2);
}

static void run_bisect(const bisection *params, void *const *operands, lk_worker *worker) {
    const bisection p = *params;
    lk_range mine = lk_share(p.rows * p.count, 16, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        uint64_t wanted = key_at(operands[1], i, p.item_bytes, p.is_float, p.is_signed);
        int64_t first = p.rows > 1 ? i / p.count * p.length : 0, low = 0;
        for (int64_t left = p.length; left > 0; left /= 2) {
            uint64_t key =
                key_at(operands[0], first + low + left / 2, p.item_bytes, p.is_float, p.is_signed);
            low += (p.right ? key <= wanted : key < wanted) * (left - left / 2);
        }
        ((int32_t *)operands[2])[i] = (int32_t)low;
    }
}

LK_KERNEL(bisect, bisection, prepare_bisect, run_bisect);
