// One vector type for every build. A kernel file is compiled once for each dtype that its
// "Dtypes:" line names and each instruction set, with LK_DTYPE and LK_ISA set.
#ifndef LK_SIMD_H
#define LK_SIMD_H

#include <math.h>
#include <string.h>

#include "kernel.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(LK_FLOAT32)
typedef float element;
typedef int32_t lane_bits;
#define LK_IS_FLOAT 1
#define LK_X86(name) name##_ps
#define LK_LOWEST (-INFINITY)
#define LK_HIGHEST INFINITY
#elif defined(LK_FLOAT64)
typedef double element;
typedef int64_t lane_bits;
#define LK_IS_FLOAT 1
#define LK_X86(name) name##_pd
#define LK_LOWEST (-(double)INFINITY)
#define LK_HIGHEST ((double)INFINITY)
#elif defined(LK_INT8)
typedef int8_t element;
typedef int8_t lane_bits;
#define LK_LOWEST INT8_MIN
#define LK_HIGHEST INT8_MAX
#elif defined(LK_INT16)
typedef int16_t element;
typedef int16_t lane_bits;
#define LK_LOWEST INT16_MIN
#define LK_HIGHEST INT16_MAX
#elif defined(LK_INT32)
typedef int32_t element;
typedef int32_t lane_bits;
#define LK_LOWEST INT32_MIN
#define LK_HIGHEST INT32_MAX
#elif defined(LK_INT64)
typedef int64_t element;
typedef int64_t lane_bits;
#define LK_LOWEST INT64_MIN
#define LK_HIGHEST INT64_MAX
#else // uint8, which also serves bool and kernels that only move bytes
typedef uint8_t element;
typedef int8_t lane_bits;
#define LK_LOWEST 0
#define LK_HIGHEST UINT8_MAX
#endif

#ifndef LK_IS_FLOAT
#define LK_IS_FLOAT 0
#endif

// With LK_SIXTEEN_LANES, the AVX2 build has AVX-512's widths and tiles in plain C. It is slow, and
// lets a processor without AVX-512 test them.
#if defined(__AVX512F__) || (defined(__AVX2__) && defined(LK_SIXTEEN_LANES))
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#define LANES ((int)(VECTOR_BYTES / sizeof(element)))
#define ELEMENT_BYTES ((int64_t)sizeof(element))
#ifdef __SANITIZE_ADDRESS__ // checks in every copy take minutes to compile, and find no more
#define INLINE static inline
#define UNROLLED
#define UNROLLED_FURTHER
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define UNROLLED_FURTHER _Pragma("GCC unroll 32")
#endif

// The name of a function that one kernel file offers the others in the same build.
#define LK_JOIN_(name, dtype, isa) name##_##dtype##_##isa
#define LK_JOIN(name, dtype, isa) LK_JOIN_(name, dtype, isa)
#define LK_PER_BUILD(name) LK_JOIN(name, LK_DTYPE, LK_ISA)

typedef element vec __attribute__((vector_size(VECTOR_BYTES)));
// What a comparison gives: all ones or all zeros in each lane.
typedef lane_bits vmask __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec vsplat(element x) { return x - (vec){0}; }

INLINE vec vload(const element *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void vstore(element *to, vec v) { memcpy(to, &v, sizeof v); }

// True in the first `count` lanes, for 0 <= count <= LANES.
INLINE vmask vfirst(int64_t count) {
    vmask index;
    for (int i = 0; i < LANES; i++) index[i] = (lane_bits)i;
    return (vmask)(index < (lane_bits)count);
}

// The first `count` lanes, and zeros, for 0 <= count <= LANES. Touches no other memory.
INLINE vec vload_first(const element *from, int64_t count) {
#if LK_IS_FLOAT && defined(__AVX512F__)
    return LK_X86(_mm512_maskz_loadu)((1u << count) - 1, from);
#elif LK_IS_FLOAT && VECTOR_BYTES == 32
    return LK_X86(_mm256_maskload)(from, (__m256i)vfirst(count));
#else
    vec v = {0};
    for (int i = 0; i < LANES; i++)
        if (i < count) v[i] = from[i];
    return v;
#endif
}

INLINE void vstore_first(element *to, vec v, int64_t count) {
#if LK_IS_FLOAT && defined(__AVX512F__)
    LK_X86(_mm512_mask_storeu)(to, (1u << count) - 1, v);
#elif defined(LK_FLOAT32) && VECTOR_BYTES == 32 // AVX2's masked store is slow on AMD
    __m128 part = _mm256_castps256_ps128(v);
    for (; count >= 4; count -= 4, to += 4, part = _mm256_extractf128_ps(v, 1))
        _mm_storeu_ps(to, part);
    if (count & 2) _mm_storel_pi((__m64 *)to, part);
    if (count & 1) _mm_store_ss(to + count - 1, count & 2 ? _mm_movehl_ps(part, part) : part);
#else
    for (int i = 0; i < LANES; i++)
        if (i < count) to[i] = v[i];
#endif
}

// As above for any count >= 0, so that one loop serves a row's body and its tail.
INLINE vec vload_up_to(const element *from, int64_t count) {
    return __builtin_expect(count >= LANES, 1) ? vload(from) : vload_first(from, count);
}

INLINE void vstore_up_to(element *to, vec v, int64_t count) {
    if (__builtin_expect(count >= LANES, 1))
        vstore(to, v);
    else
        vstore_first(to, v, count);
}

INLINE vec vselect_(vmask mask, vec yes, vec no) {
    return (vec)((mask & (vmask)yes) | (~mask & (vmask)no));
}
#define vselect(mask, yes, no) vselect_((vmask)(mask), yes, no)

// a * b + c, rounded once where the processor can. Nothing else is ever contracted.
INLINE vec vfma(vec a, vec b, vec c) {
#if LK_IS_FLOAT && defined(__AVX512F__)
    return LK_X86(_mm512_fmadd)(a, b, c);
#elif LK_IS_FLOAT && VECTOR_BYTES == 32
    return LK_X86(_mm256_fmadd)(a, b, c);
#elif defined(LK_FLOAT32) && defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#elif defined(LK_FLOAT64) && defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

#if LK_IS_FLOAT && defined(__AVX512F__)
#define LK_NATIVE(name) LK_X86(_mm512_##name)
#elif LK_IS_FLOAT && VECTOR_BYTES == 32
#define LK_NATIVE(name) LK_X86(_mm256_##name)
#elif LK_IS_FLOAT && defined(__x86_64__) && VECTOR_BYTES == 16
#define LK_NATIVE(name) LK_X86(_mm_##name)
#endif

// These two give `b` if either is NaN: pass the bound first and the data second.
INLINE vec vmax(vec a, vec b) {
#ifdef LK_NATIVE
    return LK_NATIVE(max)(a, b);
#else
    return vselect(a > b, a, b);
#endif
}

INLINE vec vmin(vec a, vec b) {
#ifdef LK_NATIVE
    return LK_NATIVE(min)(a, b);
#else
    return vselect(a < b, a, b);
#endif
}

// These two give NaN if either is NaN.
INLINE vec vmax_or_nan(vec a, vec b) {
    return LK_IS_FLOAT ? vselect(a != a, a, vmax(a, b)) : vmax(a, b);
}
INLINE vec vmin_or_nan(vec a, vec b) {
    return LK_IS_FLOAT ? vselect(a != a, a, vmin(a, b)) : vmin(a, b);
}

// Defines `element name(vec)`, which folds the lanes pairwise with an expression in `a` and `b`.
#define DEFINE_FOLD(name, expression)                                                              \
    INLINE element name(vec v) {                                                                   \
        element lanes[LANES];                                                                      \
        vstore(lanes, v);                                                                          \
        UNROLLED for (int width = LANES / 2; width > 0; width /= 2) {                              \
            for (int i = 0; i < width; i++) {                                                      \
                element a = lanes[i], b = lanes[i + width];                                        \
                lanes[i] = (element)(expression);                                                  \
            }                                                                                      \
        }                                                                                          \
        return lanes[0];                                                                           \
    }

// The same order, without leaving the registers.
#if defined(LK_FLOAT32) && (defined(__AVX512F__) || VECTOR_BYTES == 32)
INLINE element vsum_lanes(vec v) {
#ifdef __AVX512F__
    __m256 eight = _mm512_castps512_ps256(v) + _mm512_extractf32x8_ps(v, 1);
#else
    __m256 eight = v;
#endif
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
#else
DEFINE_FOLD(vsum_lanes, a + b)
#endif
DEFINE_FOLD(vmax_lanes, a > b ? a : b) // may drop a NaN

// Copies or fills `count` elements without a library call, for short runs.
INLINE void copy_elements(element *to, const element *from, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES)
        vstore_up_to(to + i, vload_up_to(from + i, count - i), count - i);
}

INLINE void fill_elements(element *to, element value, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES) vstore_up_to(to + i, vsplat(value), count - i);
}

#endif
