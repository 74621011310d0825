// All that differs between Windows and the POSIX systems.
#include "system.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <math.h>
#include <windows.h>

// The kernels call this, and MinGW lacks it.
double lgamma_r(double x, int *sign) {
    *sign = x < 0 && fmod(floor(x), 2) ? -1 : 1;
    return lgamma(x);
}

void *lk_system_allocate(size_t bytes, size_t alignment) {
    return _aligned_malloc(bytes, alignment);
}

void lk_system_free(void *block) { _aligned_free(block); }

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

void *lk_system_allocate(size_t bytes, size_t alignment) {
    void *block;
    return posix_memalign(&block, alignment, bytes) ? NULL : block;
}

void lk_system_free(void *block) { free(block); }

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
