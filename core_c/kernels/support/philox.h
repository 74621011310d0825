// Philox4x32-10 (Salmon et al., 2011). Random words are a function of a key and a counter alone,
// so any thread can make any part of a draw, and every instruction set makes the same words.
#ifndef LK_PHILOX_H
#define LK_PHILOX_H

#include "simd.h"

enum { PHILOX_COUNTERS = 16, PHILOX_WORDS = 4 * PHILOX_COUNTERS };

// The contents of a seed generator's state.
typedef struct {
    uint64_t seed, draw;
} lk_key;

// Each lane holds one 32-bit word. Its upper half is ignored.
typedef uint64_t vwide __attribute__((vector_size(VECTOR_BYTES)));

INLINE vwide widening_product(vwide words, uint32_t factor) {
#if defined(__AVX512F__)
    return (vwide)_mm512_mul_epu32((__m512i)words, _mm512_set1_epi64(factor));
#elif VECTOR_BYTES == 32
    return (vwide)_mm256_mul_epu32((__m256i)words, _mm256_set1_epi64x(factor));
#elif defined(__x86_64__) && VECTOR_BYTES == 16
    return (vwide)_mm_mul_epu32((__m128i)words, _mm_set1_epi64x(factor));
#else
    return (words & UINT32_MAX) * factor;
#endif
}

// The four words of each of the 16 counters from 16 * block on: first every counter's words 0 and
// 1, then every counter's words 2 and 3.
static inline void philox_block(lk_key key, uint64_t block, uint32_t words[PHILOX_WORDS]) {
    enum { WIDTH = VECTOR_BYTES / 8, CHAINS = 2 }; // two chains hide the product's latency
    vwide lane;
    for (int i = 0; i < WIDTH; i++) lane[i] = (uint64_t)i;
    for (int first = 0; first < PHILOX_COUNTERS; first += CHAINS * WIDTH) {
        vwide a[CHAINS], b[CHAINS], c[CHAINS], d[CHAINS];
        UNROLLED for (int j = 0; j < CHAINS; j++) {
            a[j] = lane + (block * PHILOX_COUNTERS + (uint64_t)(first + j * WIDTH));
            b[j] = a[j] >> 32;
            c[j] = (vwide){0} + key.draw;
            d[j] = c[j] >> 32;
        }
        vwide low_key = (vwide){0} + key.seed, high_key = low_key >> 32;
        UNROLLED for (int round = 0; round < 10; round++) {
            UNROLLED for (int j = 0; j < CHAINS; j++) {
                vwide p = widening_product(a[j], 0xD2511F53),
                      q = widening_product(c[j], 0xCD9E8D57);
                a[j] = (q >> 32) ^ b[j] ^ low_key;
                c[j] = (p >> 32) ^ d[j] ^ high_key;
                b[j] = q, d[j] = p;
            }
            low_key += 0x9E3779B9, high_key += 0xBB67AE85;
        }
        UNROLLED for (int j = 0; j < CHAINS; j++) {
            vwide front = (a[j] & UINT32_MAX) | b[j] << 32, back = (c[j] & UINT32_MAX) | d[j] << 32;
            memcpy(words + 2 * (first + j * WIDTH), &front, sizeof front);
            memcpy(words + 2 * (PHILOX_COUNTERS + first + j * WIDTH), &back, sizeof back);
        }
    }
}

// Samplers that reject take further words for a block from these, which no tensor is long enough
// to reach.
static inline uint64_t philox_retry(uint64_t block, uint64_t attempt) {
    return block + (attempt << 44);
}

#endif
