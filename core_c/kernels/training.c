// What `fit` itself needs: the order of an epoch's rows, and a check of the loss.
// Dtypes: int64
#include <math.h>

#include "kernel.h"

enum { ROUNDS = 6, LEAST_BITS = 8 };

// The finaliser of SplitMix64.
static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

// A Feistel network, which permutes the numbers of `high_bits + low_bits` bits.
typedef struct {
    uint64_t keys[ROUNDS];
    int high_bits, low_bits;
} cipher;

static inline uint64_t round_bits(uint64_t half, uint64_t key, int bits) {
    uint64_t x = (half + key) * 0x9e3779b97f4a7c15u;
    return (x ^ x >> 32) * 0xbf58476d1ce4e5b9u >> (64 - bits);
}

static inline uint64_t encipher(const cipher *c, uint64_t x) {
    uint64_t high = x >> c->low_bits, low = x - (high << c->low_bits);
    for (int round = 0; round < ROUNDS; round += 2) {
        high ^= round_bits(low, c->keys[round], c->high_bits);
        low ^= round_bits(high, c->keys[round + 1], c->low_bits);
    }
    return high << c->low_bits | low;
}

// Gives `count` entries of a permutation of [0, rows). Its input is (seed, pass, first entry).
LK_PARAMS(shuffled, int64_t rows, count;);

static void prepare_shuffled(shuffled *p, lk_needs *needs) {
    needs->nanoseconds = 8.0 * (double)p->count;
}

static void run_shuffled(const shuffled *p, void *const *operands, lk_worker *worker) {
    const uint64_t *key = operands[0];
    uint64_t *order = operands[1], rows = (uint64_t)p->rows;
    if (key[2] > rows - (uint64_t)p->count) {
        lk_fail(worker, LK_OUT_OF_RANGE, (int64_t)key[2], p->rows);
        return;
    }
    int bits = LEAST_BITS;
    while ((rows - 1) >> bits) bits++;
    cipher c = {.high_bits = bits / 2, .low_bits = bits - bits / 2};
    for (int round = 0; round < ROUNDS; round++)
        c.keys[round] = scramble(scramble(scramble(key[0]) + key[1]) + (uint64_t)round);

    // A result beyond the rows is enciphered again. The first loop has no branch to mispredict.
    lk_range mine = lk_share(p->count, 8, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) order[i] = encipher(&c, key[2] + (uint64_t)i);
    for (int64_t i = mine.begin; i < mine.end; i++)
        while (order[i] >= rows) order[i] = encipher(&c, order[i]);
}

LK_KERNEL(shuffled_rows, shuffled, prepare_shuffled, run_shuffled);

// Fails on a number that is not finite, with its sign, or 0 for NaN.
LK_PARAMS(finite_number, int64_t is_double;);

static void prepare_finite(finite_number *p, lk_needs *needs) { (void)p, needs->nanoseconds = 1; }

static void run_finite(const finite_number *p, void *const *operands, lk_worker *worker) {
    double value = p->is_double ? *(double *)operands[0] : (double)*(float *)operands[0];
    if (!isfinite(value)) lk_fail(worker, LK_BAD_VALUE, (value > 0) - (value < 0), 0);
}

LK_KERNEL(require_finite, finite_number, prepare_finite, run_finite);
