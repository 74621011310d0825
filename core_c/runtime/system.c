// All that differs between Windows and the POSIX systems.
#include "system.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <math.h>
#include <windows.h>

// MinGW's versions of these use the x87 unit. They are slow, and its sines of large angles and its
// erfc are wrong. So the kernels get those of Windows's own C library, as Python does.
#define FROM_WINDOWS(type, name, parameters, arguments)                                            \
    static type(*name##_of_windows) parameters;                                                    \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        name##_of_windows = (void *)GetProcAddress(LoadLibraryA("ucrtbase.dll"), #name);           \
    }                                                                                              \
    type name parameters { return name##_of_windows arguments; }

#define UNARY_FROM_WINDOWS(name)                                                                   \
    FROM_WINDOWS(double, name, (double x), (x))                                                    \
    FROM_WINDOWS(float, name##f, (float x), (x))

UNARY_FROM_WINDOWS(sin)
UNARY_FROM_WINDOWS(cos)
UNARY_FROM_WINDOWS(tan)
UNARY_FROM_WINDOWS(exp)
UNARY_FROM_WINDOWS(log)
UNARY_FROM_WINDOWS(erf)
UNARY_FROM_WINDOWS(erfc)
FROM_WINDOWS(double, pow, (double x, double y), (x, y))
FROM_WINDOWS(float, powf, (float x, float y), (x, y))

// gcc merges a sine and a cosine into a call of these.
void sincos(double x, double *sine, double *cosine) {
    *sine = sin_of_windows(x), *cosine = cos_of_windows(x);
}

void sincosf(float x, float *sine, float *cosine) {
    *sine = sinf_of_windows(x), *cosine = cosf_of_windows(x);
}

// The kernels call this, and MinGW lacks it.
double lgamma_r(double x, int *sign) {
    *sign = x < 0 && fmod(floor(x), 2) ? -1 : 1;
    return lgamma(x);
}

void *lk_system_allocate(size_t bytes, size_t alignment) {
    return _aligned_malloc(bytes, alignment);
}

void lk_system_free(void *block) { _aligned_free(block); }

void lk_system_trim(void) {}

void lk_system_use_huge_pages(void *block, size_t bytes, bool wanted) {
    (void)block, (void)bytes, (void)wanted;
}

void lk_system_yield(void) { SwitchToThread(); }

void lk_system_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}

#else

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

void *lk_system_allocate(size_t bytes, size_t alignment) {
    void *block;
    return posix_memalign(&block, alignment, bytes) ? NULL : block;
}

void lk_system_free(void *block) { free(block); }

void lk_system_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void lk_system_use_huge_pages(void *block, size_t bytes, bool wanted) {
#ifdef MADV_HUGEPAGE
    madvise(block, bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#else
    (void)block, (void)bytes, (void)wanted;
#endif
}

void lk_system_yield(void) { sched_yield(); }

void lk_system_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}

#endif
