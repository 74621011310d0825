// Numbering categories: hashing text, or integers as their decimal text, and refusing unknowns.
// Dtypes: any
//
// The hashes are those that Keras uses: Google's FarmHash Fingerprint64 (Geoff Pike), and with a
// salt SipHash-2-4 (Jean-Philippe Aumasson and Daniel J. Bernstein).
#include "kernel.h"

static const uint64_t K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273, K2 = 0x9ae16a3b2f90404f;

typedef struct {
    uint64_t first, second;
} pair;

static inline uint64_t little_endian(const uint8_t *bytes, uint64_t count) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < count; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static inline uint64_t word(const uint8_t *bytes) { return little_endian(bytes, 8); }
static inline uint64_t rotate_right(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }
static inline uint64_t rotate_left(uint64_t x, int bits) { return rotate_right(x, 64 - bits); }
static inline uint64_t shift_mix(uint64_t x) { return x ^ x >> 47; }

static uint64_t mix(uint64_t u, uint64_t v, uint64_t factor) {
    return shift_mix((v ^ shift_mix((u ^ v) * factor)) * factor) * factor;
}

static pair mix_32_bytes(const uint8_t *s, uint64_t a, uint64_t b) {
    uint64_t start = a + word(s), sum = start + word(s + 8) + word(s + 16), last = word(s + 24);
    return (pair){sum + last, rotate_right(b + start + last, 21) + rotate_right(sum, 44) + start};
}

static uint64_t farm_up_to_16(const uint8_t *s, uint64_t length) {
    uint64_t factor = K2 + length * 2;
    if (length >= 8) {
        uint64_t a = word(s) + K2, b = word(s + length - 8);
        return mix(rotate_right(b, 37) * factor + a, (rotate_right(a, 25) + b) * factor, factor);
    }
    if (length >= 4)
        return mix(length + (little_endian(s, 4) << 3), little_endian(s + length - 4, 4), factor);
    if (length == 0) return K2;
    uint64_t y = s[0] + ((uint64_t)s[length / 2] << 8), z = length + ((uint64_t)s[length - 1] << 2);
    return shift_mix(y * K2 ^ z * K0) * K2;
}

static uint64_t farm_up_to_64(const uint8_t *s, uint64_t length) {
    const uint8_t *end = s + length;
    uint64_t factor = K2 + length * 2, a = word(s) * (length <= 32 ? K1 : K2), b = word(s + 8);
    uint64_t c = word(end - 8) * factor;
    uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + word(end - 16) * K2;
    uint64_t z = mix(y, a + rotate_right(b + K2, 18) + c, factor);
    if (length <= 32) return z;
    uint64_t e = word(s + 16) * factor, f = word(s + 24);
    uint64_t g = (y + word(end - 32)) * factor, h = (z + word(end - 24)) * factor;
    return mix(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g,
               factor);
}

typedef struct {
    uint64_t x, y, z;
    pair v, w;
} farm_state;

static void farm_block(farm_state *h, const uint8_t *s, uint64_t factor, uint64_t weight) {
    uint64_t x = rotate_right(h->x + h->y + h->v.first + word(s + 8), 37) * factor;
    uint64_t y = rotate_right(h->y + h->v.second + word(s + 48), 42) * factor;
    x ^= h->w.second * weight;
    y += h->v.first * weight + word(s + 40);
    uint64_t z = rotate_right(h->z + h->w.first, 33) * factor;
    *h = (farm_state){z, y, x, mix_32_bytes(s, h->v.second * factor, x + h->w.first),
                      mix_32_bytes(s + 32, z + h->w.second, y + word(s + 16))};
}

static uint64_t farm_hash(const uint8_t *s, uint64_t length) {
    if (length <= 16) return farm_up_to_16(s, length);
    if (length <= 64) return farm_up_to_64(s, length);
    farm_state h = {.x = 81 * K2 + word(s), .y = 81 * K1 + 113};
    h.z = shift_mix(h.y * K2 + 113) * K2;
    for (uint64_t done = 0; done + 64 < length; done += 64) farm_block(&h, s + done, K1, 1);
    uint64_t factor = K1 + ((h.z & 0xff) << 1);
    h.w.first += (length - 1) & 63;
    h.v.first += h.w.first;
    h.w.first += h.v.first;
    farm_block(&h, s + length - 64, factor, 9);
    return mix(mix(h.v.first, h.w.first, factor) + shift_mix(h.y) * K0 + h.z,
               mix(h.v.second, h.w.second, factor) + h.x, factor);
}

static void sip_rounds(uint64_t v[4], int rounds) {
    for (int round = 0; round < rounds; round++) {
        v[0] += v[1], v[1] = rotate_left(v[1], 13) ^ v[0], v[0] = rotate_left(v[0], 32);
        v[2] += v[3], v[3] = rotate_left(v[3], 16) ^ v[2];
        v[0] += v[3], v[3] = rotate_left(v[3], 21) ^ v[0];
        v[2] += v[1], v[1] = rotate_left(v[1], 17) ^ v[2], v[2] = rotate_left(v[2], 32);
    }
}

static uint64_t sip_hash(const uint8_t *s, uint64_t length, uint64_t key0, uint64_t key1) {
    uint64_t v[4] = {key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d,
                     key0 ^ 0x6c7967656e657261, key1 ^ 0x7465646279746573};
    for (uint64_t done = 0; done <= length; done += 8) {
        uint64_t left = length - done;
        uint64_t block = left >= 8 ? word(s + done) : little_endian(s + done, left) | length << 56;
        v[3] ^= block;
        sip_rounds(v, 2);
        v[0] ^= block;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

// `bytes` is the length of all the text together.
LK_PARAMS(hashing, int64_t count, bytes, bins, salted, salt[2];);

static void prepare_hashing(hashing *p, lk_needs *needs) {
    needs->nanoseconds = 30 * (double)p->count + 0.5 * (double)p->bytes;
}

static int64_t bin_of(const hashing *p, const uint8_t *text, int64_t length) {
    uint64_t hash =
        p->salted ? sip_hash(text, (uint64_t)length, (uint64_t)p->salt[0], (uint64_t)p->salt[1])
                  : farm_hash(text, (uint64_t)length);
    return (int64_t)(hash % (uint64_t)p->bins);
}

// Operands: the text, where each string ends in it, and the bins. Ends are kept within the text.
static void run_hash_text(const hashing *p, void *const *operands, lk_worker *worker) {
    const int64_t *ends = operands[1];
    int64_t *bins = operands[2];
    lk_range mine = lk_share(p->count, 8, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        int64_t end = lk_min(lk_max(ends[i], 0), p->bytes);
        int64_t begin = i ? lk_min(lk_max(ends[i - 1], 0), end) : 0;
        bins[i] = bin_of(p, (const uint8_t *)operands[0] + begin, end - begin);
    }
}

static void run_hash_integers(const hashing *p, void *const *operands, lk_worker *worker) {
    const int64_t *numbers = operands[0];
    int64_t *bins = operands[1];
    lk_range mine = lk_share(p->count, 8, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        uint8_t digits[sizeof "-9223372036854775808"], *end = digits + sizeof digits, *first = end;
        uint64_t left = numbers[i] < 0 ? 0 - (uint64_t)numbers[i] : (uint64_t)numbers[i];
        do *--first = (uint8_t)('0' + left % 10);
        while (left /= 10);
        if (numbers[i] < 0) *--first = '-';
        bins[i] = bin_of(p, first, end - first);
    }
}

LK_PARAMS(finding, int64_t count, unknown;);

static void prepare_finding(finding *p, lk_needs *needs) { needs->nanoseconds = (double)p->count; }

// Operands: the places found for some tokens, those tokens, and a copy of the places.
static void run_require_found(const finding *p, void *const *operands, lk_worker *worker) {
    const int64_t *places = operands[0], *tokens = operands[1];
    int64_t *copy = operands[2];
    lk_range mine = lk_share(p->count, 8, worker);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        if (places[i] == p->unknown) lk_fail(worker, LK_BAD_VALUE, tokens[i], 0);
        copy[i] = places[i];
    }
}

LK_KERNEL(require_found, finding, prepare_finding, run_require_found);
LK_KERNEL(hash_text, hashing, prepare_hashing, run_hash_text);
LK_KERNEL(hash_integers, hashing, prepare_hashing, run_hash_integers);
