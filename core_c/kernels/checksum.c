// Folds each part of a message down to 128 bytes that have the same CRC-32, for zlib to finish.
// Dtypes: any
#include "kernel.h"

// Every processor with AVX2 multiplies without carries. Elsewhere zlib does all the work.
#if defined(__AVX2__) && !defined(__AVX512F__)
#include <immintrin.h>

enum { LANES = 8 };

// Each part has `bytes`, a positive multiple of 128. `start` is the CRC's register before the
// first.
LK_PARAMS(folding, int64_t parts, bytes, start;);

static void prepare_fold(folding *p, lk_needs *needs) {
    needs->nanoseconds = p->parts > 1 ? 0.1 * (double)(p->parts * p->bytes) : 0;
}

__attribute__((target("pclmul"))) static void fold(const __m128i *from, int64_t bytes,
                                                   int64_t start, __m128i *to) {
    // x^(1024 - 32) and x^(1024 + 32) modulo the polynomial, bit-reversed as the CRC is.
    const __m128i powers = _mm_set_epi64x(0x14a7fe880, 0x1e88ef372);
    const __m128i *end = from + bytes / 16;
    __m128i lanes[LANES];
    for (int i = 0; i < LANES; i++) lanes[i] = _mm_loadu_si128(from + i);
    lanes[0] ^= _mm_cvtsi64_si128(start);
    for (from += LANES; from < end; from += LANES) {
        for (int i = 0; i < LANES; i++) {
            lanes[i] = _mm_clmulepi64_si128(lanes[i], powers, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], powers, 0x11) ^ _mm_loadu_si128(from + i);
        }
    }
    for (int i = 0; i < LANES; i++) _mm_storeu_si128(to + i, lanes[i]);
}

static void run_fold(const folding *p, void *const *operands, lk_worker *worker) {
    lk_range mine = lk_share(p->parts, 1, worker);
    for (int64_t part = mine.begin; part < mine.end; part++)
        fold((const __m128i *)operands[0] + part * p->bytes / 16, p->bytes,
             part ? UINT32_MAX : p->start, (__m128i *)operands[1] + part * LANES);
}

LK_KERNEL(crc_fold, folding, prepare_fold, run_fold);
#endif
