// The contract between the runtime and a kernel.
//
// Every thread of a team calls the kernel's `run`. A kernel opens no parallel region, allocates
// nothing, writes all of its outputs, and reaches each of its barriers even after a fault. Its
// results must not depend on the size of the team.
#ifndef LK_KERNEL_H
#define LK_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "layerkit.h"

#define LK_MAX_RANK 8

enum { LK_ISA_BASELINE, LK_ISA_AVX2, LK_ISA_AVX512 };

typedef struct lk_team lk_team;

typedef struct {
    int thread, threads;
    void *scratch; // this thread's own
    void *shared;  // the team's
    lk_team *team;
    int64_t node;
} lk_worker;

// What a kernel's `prepare` asks for. Both kinds of memory come aligned and uninitialised.
typedef struct {
    double nanoseconds; // a rough time on one core, from which the team's size follows
    int64_t scratch_bytes, shared_bytes;
} lk_needs;

// An elementwise function over `count` contiguous elements. `out` may be one of the inputs.
typedef void (*lk_block)(int64_t count, void *out, const void *a, const void *b, const void *c);

struct lk_kernel {
    const char *name, *dtype, *fields;
    int isa;
    void (*prepare)(void *params, lk_needs *needs);
    void (*run)(const void *params, void *const *operands, lk_worker *worker);
    lk_block block;
    lk_kernel *next;
};

void lk_register(lk_kernel *kernel);
void lk_barrier(lk_worker *worker);
// Notes a fault. The kernel goes on to its end, and its outputs are thrown away.
void lk_fail(lk_worker *worker, lk_status status, int64_t value, int64_t limit);

typedef struct {
    int64_t begin, end;
} lk_range;

static inline int64_t lk_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t lk_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t lk_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t lk_round_up(int64_t a, int64_t b) { return lk_ceil_div(a, b) * b; }

// One of `parts` near-equal pieces of [0, count), cut at multiples of `grain`.
static inline lk_range lk_split(int64_t count, int64_t grain, int64_t part, int64_t parts) {
    if (parts == 1) return (lk_range){0, count};
    int64_t units = lk_ceil_div(count, grain), each = units / parts, extra = units % parts;
    int64_t begin = part * each + lk_min(part, extra), end = begin + each + (part < extra);
    return (lk_range){lk_min(begin * grain, count), lk_min(end * grain, count)};
}

// This thread's piece of [0, count).
static inline lk_range lk_share(int64_t count, int64_t grain, const lk_worker *worker) {
    return lk_split(count, grain, worker->thread, worker->threads);
}

#define LK_TEXT_(...) #__VA_ARGS__
#define LK_TEXT(...) LK_TEXT_(__VA_ARGS__)

// Declares a kernel's parameters, which Python fills in by name; those it leaves out are zero.
// Fields are int64_t or double, alone or in arrays, and the last array may be flexible.
#define LK_PARAMS(type, ...)                                                                       \
    static const char type##_fields[] = LK_TEXT(__VA_ARGS__);                                      \
    typedef struct {                                                                               \
        __VA_ARGS__                                                                                \
    } type

#define LK_ENTRY_(id, ...)                                                                         \
    static lk_kernel id;                                                                           \
    __attribute__((constructor)) static void id##_register(void) { lk_register(&id); }             \
    static lk_kernel id = {.dtype = LK_TEXT(LK_DTYPE), .isa = LK_ISA, __VA_ARGS__}

// Registers `void prepare(type *, lk_needs *)` and
// `void run(const type *, void *const *operands, lk_worker *)` as the kernel `label`.
#define LK_KERNEL(label, type, prepare_function, run_function)                                     \
    static void label##_prepare_(void *params, lk_needs *needs) {                                  \
        prepare_function((type *)params, needs);                                                   \
    }                                                                                              \
    static void label##_run_(const void *params, void *const *operands, lk_worker *worker) {       \
        run_function((const type *)params, operands, worker);                                      \
    }                                                                                              \
    LK_ENTRY_(label##_kernel_, .name = #label, .fields = type##_fields,                            \
              .prepare = label##_prepare_, .run = label##_run_)

#define LK_BLOCK(label, function) LK_ENTRY_(function##_entry_, .name = #label, .block = function)

#endif
