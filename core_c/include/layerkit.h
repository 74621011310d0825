// The public interface of the C core. setup.py hands this file, less its # lines, to cffi.
#ifndef LAYERKIT_H
#define LAYERKIT_H

#include <stdint.h>

// Faults

typedef enum {
    LK_OK,
    LK_OUT_OF_MEMORY, // value: the bytes asked for
    LK_OUT_OF_RANGE,  // value: the index; limit: the size it indexes
    LK_BAD_VALUE,     // the op's record says what the kernel means by it
} lk_status;

typedef struct {
    lk_status status;
    int64_t node; // within a program
    int64_t value, limit;
} lk_fault;

// Why this thread's last failed call failed.
lk_fault lk_last_fault(void);

// Buffers: pooled, aligned to 64 bytes and reference-counted

typedef struct {
    int64_t requests;           // buffers handed out
    int64_t system_allocations; // requests that the pool could not serve
    int64_t live_bytes, idle_bytes;
} lk_pool_stats;

void *lk_buffer_new(int64_t bytes);
void lk_buffer_release(void *buffer);
// Large buffers ask for huge pages. This decides it for the parts that have not been touched yet.
void lk_buffer_use_huge_pages(void *buffer, int wanted);
lk_pool_stats lk_pool_read_stats(void);
void lk_pool_trim(void);
// Refuses the request that follows `requests` more, once. Negative cancels. For tests.
void lk_pool_fail_after(int64_t requests);

// Cells: the storage of variables. A buffer that was read from a cell never changes.

typedef struct lk_cell lk_cell;

lk_cell *lk_cell_new(const void *contents, int64_t bytes); // NULL contents: zeros
void lk_cell_free(lk_cell *cell);
void *lk_cell_read(lk_cell *cell); // a buffer, for the caller to release
// Makes a buffer of the cell's size its contents, with no copy. The caller keeps its reference.
void lk_cell_replace(lk_cell *cell, void *buffer);

// Threads and instruction sets

int lk_has_openmp(void);
int lk_get_threads(void);
void lk_set_threads(int threads);

// The instruction sets that this build and this processor share, from 0 up; NULL past the best.
const char *lk_isa_name(int index);
int lk_get_isa(void);
void lk_set_isa(int index);

// Kernels. Look-ups give the best build up to the chosen instruction set, or NULL.

typedef struct lk_kernel lk_kernel;

const lk_kernel *lk_kernel_find(const char *name, const char *dtype);
// The C declaration of the kernel's parameters. Each field is an int64_t or a double.
const char *lk_kernel_fields(const lk_kernel *kernel);
// The address of an elementwise function, as kernels take it in their parameters, or 0.
int64_t lk_block_find(const char *name, const char *dtype);

// Plans: a kernel bound to sizes. Its operands are cells, then inputs, then outputs.

typedef struct lk_plan lk_plan;

lk_plan *lk_plan_new(const lk_kernel *kernel, const char *params, int64_t params_bytes, int cells,
                     int inputs, int outputs, const int64_t *output_bytes);
void lk_plan_free(lk_plan *plan);

// Updates the cells in place and stores a new buffer in each of `outputs`.
lk_status lk_run(const lk_plan *plan, void *const *cells_and_inputs, void **outputs);
// The same for plans with one output, which is returned. NULL means a fault.
void *lk_run_one(const lk_plan *plan, void *const *cells_and_inputs);
void *lk_run_unary(const lk_plan *plan, void *input);
void *lk_run_binary(const lk_plan *plan, void *first, void *second);
void *lk_run_ternary(const lk_plan *plan, void *first, void *second, void *third);
// The same into the caller's memory, which need not be aligned.
lk_status lk_run_unary_into(const lk_plan *plan, void *input, void *output);
lk_status lk_run_binary_into(const lk_plan *plan, void *first, void *second, void *output);

// While the changes given to the first add up to more than zero, each thread counts the seconds
// that it spends in the calls above, and the second gives its total.
void lk_time_kernels(int change);
double lk_timed_seconds(void);

// Programs: a list of plans over one arena, run in one call

typedef struct lk_program lk_program;

// An operand lies at an offset from a base. Bases are numbered in this order: the arena, the
// inputs, the outputs, the cells, the constants.
typedef struct {
    int64_t base, offset;
} lk_place;

typedef struct {
    lk_cell *cell;
    int written;
    int64_t backup; // where in the arena the old value waits in case of a fault, or -1
} lk_binding;

// The program borrows its plans, cells and constants: the caller keeps them alive.
typedef struct {
    int64_t nodes, inputs, outputs, cells, constants, arena_bytes;
    const lk_plan **plans;
    const lk_place *places; // the operands of each node in turn
    const int64_t *input_bytes, *output_bytes;
    const lk_binding *bindings; // by the cells' addresses, so that locks are taken in one order
    void **constant_data;
} lk_program_layout;

// Runs a program on successive batches of rows of its inputs.
typedef struct {
    const int64_t *order; // the rows to visit, or NULL for all in turn
    int64_t rows;         // how many the inputs have
    int64_t first;        // the position in that order at which to start
    int64_t batch_rows, steps;
    double seconds;     // no step starts after this long
    int collect;        // whether each step's outputs follow the last's, or replace them
    int64_t steps_done; // set by the run, also after a fault
} lk_feed;

lk_program *lk_program_new(const lk_program_layout *layout);
void lk_program_free(lk_program *program);
// `feed` may be NULL for one step. Each node's time is added to `node_seconds` unless it is NULL.
lk_status lk_program_run(const lk_program *program, void *const *inputs_and_outputs, lk_feed *feed,
                         double *node_seconds);

#endif
