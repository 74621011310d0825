// Thread teams: waiting, locks, barriers, faults and the floating-point mode.
#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "runtime.h"
#include "system.h"

enum { SPINS_BEFORE_YIELDING = 256 };

static _Thread_local lk_fault last_fault;
static atomic_int thread_limit = 1, openmp_threads_when_set;
// The number of forks behind this process, plus one. A lock holds its owner's generation.
static int generation = 1;
static bool lost_threads;

lk_fault lk_last_fault(void) { return last_fault; }

lk_status lk_set_fault(lk_fault fault) {
    last_fault = fault;
    return fault.status;
}

void lk_relax(int *turns) {
    if (*turns >= SPINS_BEFORE_YIELDING) {
        lk_system_yield();
        return;
    }
    ++*turns;
#if defined(__x86_64__)
    _mm_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void lk_acquire(lk_lock *lock) {
    int turns = 0;
    while (atomic_exchange_explicit(lock, generation, memory_order_acquire) == generation)
        lk_relax(&turns);
}

void lk_unlock(lk_lock *lock) { atomic_store_explicit(lock, 0, memory_order_release); }

void lk_gate_pass(lk_gate *gate, int threads) {
    if (threads == 1) return;
    int round = atomic_load(&gate->round), turns = 0;
    if (atomic_fetch_add(&gate->arrived, 1) == threads - 1) {
        atomic_store_explicit(&gate->arrived, 0, memory_order_relaxed);
        atomic_fetch_add(&gate->round, 1);
    } else {
        while (atomic_load_explicit(&gate->round, memory_order_acquire) == round) lk_relax(&turns);
    }
}

void lk_barrier(lk_worker *worker) { lk_gate_pass(&worker->team->within_kernel, worker->threads); }

void lk_fail(lk_worker *worker, lk_status status, int64_t value, int64_t limit) {
    int64_t none = INT64_MAX;
    if (atomic_compare_exchange_strong(&worker->team->failed_node, &none, worker->node))
        worker->team->fault = (lk_fault){status, worker->node, value, limit};
}

int lk_has_openmp(void) {
#ifdef _OPENMP
    return 1;
#else
    return 0;
#endif
}

static int openmp_threads(void) {
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    return 1;
#endif
}

// A change to OpenMP's own setting, which is how threadpoolctl sets a limit, is followed.
int lk_get_threads(void) {
    if (lost_threads || !lk_has_openmp()) return 1;
    int limit = thread_limit, now = openmp_threads();
    return now != openmp_threads_when_set && now < limit ? now : limit;
}

void lk_set_threads(int threads) {
    thread_limit = threads < 1 ? 1 : threads;
    openmp_threads_when_set = openmp_threads();
}

// libgomp waits for ever on threads that a fork did not copy. Another library may have started
// them, so every child keeps to one thread.
static void in_forked_child(void) {
    generation++;
    lost_threads = true;
}

__attribute__((constructor)) static void watch_forks(void) {
    lk_system_at_fork(NULL, NULL, in_forked_child);
}

// Round to nearest and flush denormals, whatever the caller had chosen. Returns the old mode.
static uint64_t enter_float_mode(void) {
    uint64_t old = 0;
#if defined(__x86_64__)
    old = _mm_getcsr();
    _mm_setcsr(0x9fc0 | ((unsigned)old & 0x3f));
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(old));
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)1 << 24));
#endif
    return old;
}

static void leave_float_mode(uint64_t old) {
#if defined(__x86_64__)
    _mm_setcsr((unsigned)old);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(old));
#else
    (void)old;
#endif
}

static void work(void (*task)(void *, lk_worker *), void *job, lk_worker worker) {
    uint64_t mode = enter_float_mode();
    task(job, &worker);
    leave_float_mode(mode);
    // Waiting here gives way to other processes, which the end of an OpenMP region may not.
    lk_gate_pass(&worker.team->between_kernels, worker.threads);
}

lk_status lk_team_run(int threads, void (*task)(void *job, lk_worker *worker), void *job,
                      char *workspace, int64_t shared_bytes, int64_t scratch_bytes) {
    lk_team team = {.failed_node = INT64_MAX};
    char *scratch = workspace ? workspace + shared_bytes : NULL;
    if (threads == 1) {
        work(task, job, (lk_worker){0, 1, scratch, workspace, &team, 0});
    } else {
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
        {
            int thread = omp_get_thread_num();
            char *own = scratch ? scratch + thread * scratch_bytes : NULL;
            work(task, job, (lk_worker){thread, omp_get_num_threads(), own, workspace, &team, 0});
        }
#else
        (void)scratch_bytes;
#endif
    }
    return team.fault.status == LK_OK ? LK_OK : lk_set_fault(team.fault);
}
