// Folds a message down to 128 bytes that have the same CRC-32, for zlib to finish.
// Dtypes: any
#include "kernel.h"

// Every processor with AVX2 multiplies without carries. Elsewhere zlib does all the work.
#if defined(__AVX2__) && !defined(__AVX512F__)
#include <immintrin.h>

enum { LANES = 8 };

// `bytes` is a positive multiple of 128, and `start` the CRC's register before the first of them.
LK_PARAMS(folding, int64_t bytes, start;);

static void prepare_fold(folding *p, lk_needs *needs) {
    (void)p;
    needs->nanoseconds = 0; // each step needs the last, so one thread does them all
}

__attribute__((target("pclmul"))) static void run_fold(const folding *p, void *const *operands,
                                                       lk_worker *worker) {
    if (worker->thread) return;
    // x^(1024 - 32) and x^(1024 + 32) modulo the polynomial, bit-reversed as the CRC is.
    const __m128i powers = _mm_set_epi64x(0x14a7fe880, 0x1e88ef372);
    const __m128i *from = operands[0], *end = from + p->bytes / 16;
    __m128i lanes[LANES];
    for (int i = 0; i < LANES; i++) lanes[i] = _mm_loadu_si128(from + i);
    lanes[0] ^= _mm_cvtsi64_si128(p->start);
    for (from += LANES; from < end; from += LANES) {
        for (int i = 0; i < LANES; i++) {
            lanes[i] = _mm_clmulepi64_si128(lanes[i], powers, 0x00) ^
                       _mm_clmulepi64_si128(lanes[i], powers, 0x11) ^ _mm_loadu_si128(from + i);
        }
    }
    for (int i = 0; i < LANES; i++) _mm_storeu_si128((__m128i *)operands[1] + i, lanes[i]);
}

LK_KERNEL(crc_fold, folding, prepare_fold, run_fold);
#endif
