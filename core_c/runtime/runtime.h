// What the parts of the runtime share. Kernels see only kernel.h.
#ifndef LK_RUNTIME_H
#define LK_RUNTIME_H

#include <stdatomic.h>

#include "kernel.h"

#define LK_ALIGNMENT 64

// Records the calling thread's fault and returns its status.
lk_status lk_set_fault(lk_fault fault);

double lk_now(void); // in seconds

// One turn of a waiting loop, which soon gives the core to whoever else wants it.
void lk_relax(int *turns);

// A lock that a forked child finds open.
typedef atomic_int lk_lock;
void lk_acquire(lk_lock *lock);
void lk_unlock(lk_lock *lock);

void lk_buffer_retain(void *buffer);
bool lk_buffer_is_shared(void *buffer);

struct lk_cell {
    lk_lock lock;
    void *buffer;
    int64_t bytes;
};

// Locks the cell and returns a buffer with its value that nothing else holds, or NULL, unlocked.
void *lk_cell_open(lk_cell *cell);
void lk_cell_close(lk_cell *cell);

struct lk_plan {
    const lk_kernel *kernel;
    int cells, inputs, outputs;
    int useful_threads;
    int64_t scratch_bytes, shared_bytes;
    int64_t *output_bytes;
    int64_t params[];
};

typedef struct {
    _Alignas(LK_ALIGNMENT) atomic_int arrived;
    _Alignas(LK_ALIGNMENT) atomic_int round;
} lk_gate;

struct lk_team {
    lk_gate within_kernel, between_kernels;
    _Alignas(LK_ALIGNMENT) _Atomic int64_t failed_node; // INT64_MAX while all is well
    lk_fault fault;
};

void lk_gate_pass(lk_gate *gate, int threads);

// Runs `task` on up to `threads` threads, with denormals flushed, and returns the team's fault.
// `workspace` holds the shared memory, then each thread's scratch.
lk_status lk_team_run(int threads, void (*task)(void *job, lk_worker *worker), void *job,
                      char *workspace, int64_t shared_bytes, int64_t scratch_bytes);

#endif
