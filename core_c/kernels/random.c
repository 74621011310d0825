// Uniform and normal values, and dropout's masks. Operands: a key, perhaps a rate, the output.
// Dtypes: float32 float64
#include "support/philox.h"
#include "support/vecmath.h"

enum { BLOCK = PHILOX_WORDS };

LK_PARAMS(draw, int64_t count;);

// In [0, 1), with as many random bits as the significand holds.
static void uniform_block(lk_key key, uint64_t block, element *out) {
    uint32_t words[PHILOX_WORDS];
#ifdef LK_FLOAT32
    philox_block(key, block, words);
    for (int i = 0; i < BLOCK; i++) out[i] = (float)(int32_t)(words[i] >> 8) * 0x1p-24f;
#else
    for (int half = 0; half < 2; half++, out += BLOCK / 2) {
        philox_block(key, 2 * block + (uint64_t)half, words);
        for (int i = 0; i < BLOCK / 2; i++)
            out[i] =
                (int32_t)(words[2 * i + 1] >> 5) * 0x1p-27 + (int32_t)(words[2 * i] >> 6) * 0x1p-53;
    }
#endif
}

// The Box-Muller transform.
static void normal_block(lk_key key, uint64_t block, element *out) {
    uniform_block(key, block, out);
    for (int i = 0; i < BLOCK / 2; i += LANES) {
        vec radius = vsqrt(-2 * vlog(1 - vload(out + i)));
        vec angle = vload(out + BLOCK / 2 + i) * (element)6.283185307179586;
        vstore(out + i, radius * vcos(angle));
        vstore(out + BLOCK / 2 + i, radius * vsin(angle));
    }
}

// Values more than two deviations out are replaced from further blocks.
static void truncated_normal_block(lk_key key, uint64_t block, element *out) {
    element spare[BLOCK];
    normal_block(key, block, out);
    for (uint64_t i = 0, used = 0; i < BLOCK; i++) {
        for (; LIBM(fabs)(out[i]) >= 2; used++) {
            if (used % BLOCK == 0) normal_block(key, philox_retry(block, 1 + used / BLOCK), spare);
            out[i] = spare[used % BLOCK];
        }
    }
}

// With a rate, a value becomes 0 if it is below the rate, and 1 / (1 - rate) if not.
static void fill(void (*make)(lk_key, uint64_t, element *), int64_t count, const lk_key *key,
                 const element *rate, element *out, const lk_worker *worker) {
    lk_range mine = lk_share(count, BLOCK, worker);
    for (int64_t at = mine.begin; at < mine.end; at += BLOCK) {
        element tail[BLOCK], *to = at + BLOCK <= count ? out + at : tail;
        make(*key, (uint64_t)at / BLOCK, to);
        if (rate) {
            vec bound = vsplat(*rate), scale = vsplat(1 / (1 - *rate));
            for (int i = 0; i < BLOCK; i += LANES)
                vstore(to + i, vselect(vload(to + i) < bound, vsplat(0), scale));
        }
        if (to == tail) copy_elements(out + at, tail, count - at);
    }
}

static void prepare(draw *p, lk_needs *needs) { needs->nanoseconds = 0.8 * (double)p->count; }

#define SAMPLER(label, make, rate, out)                                                            \
    static void run_##label(const draw *p, void *const *operands, lk_worker *worker) {             \
        fill(make, p->count, operands[0], rate, out, worker);                                      \
    }                                                                                              \
    LK_KERNEL(label, draw, prepare, run_##label)

SAMPLER(random_uniform, uniform_block, NULL, operands[1]);
SAMPLER(random_normal, normal_block, NULL, operands[1]);
SAMPLER(random_truncated_normal, truncated_normal_block, NULL, operands[1]);
SAMPLER(dropout_mask, uniform_block, operands[1], operands[2]);
