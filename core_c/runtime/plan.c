// Plans, and running one of them eagerly.
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime.h"

// A thread joins a team only if it gets about this much work.
#define NANOSECONDS_PER_THREAD 5000.0

enum { MOST_THREADS = 1024, OPERANDS_ON_STACK = 64 };

static atomic_int timers;
static _Thread_local double timed_seconds;

void lk_time_kernels(int change) { timers += change; }

double lk_timed_seconds(void) { return timed_seconds; }

double lk_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

lk_plan *lk_plan_new(const lk_kernel *kernel, const char *params, int64_t params_bytes, int cells,
                     int inputs, int outputs, const int64_t *output_bytes) {
    size_t sizes_bytes = (size_t)outputs * sizeof(int64_t);
    lk_plan *plan = malloc(sizeof *plan + (size_t)params_bytes + sizes_bytes);
    if (!plan) return NULL;
    *plan = (lk_plan){.kernel = kernel, .cells = cells, .inputs = inputs, .outputs = outputs};
    memcpy(plan->params, params, (size_t)params_bytes);
    plan->output_bytes = plan->params + params_bytes / 8;
    if (outputs) memcpy(plan->output_bytes, output_bytes, sizes_bytes);

    lk_needs needs = {0};
    kernel->prepare(plan->params, &needs);
    double threads = needs.nanoseconds / NANOSECONDS_PER_THREAD;
    plan->useful_threads = threads > MOST_THREADS ? MOST_THREADS : threads >= 1 ? (int)threads : 1;
    plan->scratch_bytes = lk_round_up(needs.scratch_bytes, LK_ALIGNMENT);
    plan->shared_bytes = lk_round_up(needs.shared_bytes, LK_ALIGNMENT);
    return plan;
}

void lk_plan_free(lk_plan *plan) { free(plan); }

typedef struct {
    const lk_plan *plan;
    void **operands;
} job;

static void run_kernel(void *data, lk_worker *worker) {
    job *task = data;
    task->plan->kernel->run(task->plan->params, task->operands, worker);
}

static int by_address(const void *first, const void *second) {
    uintptr_t a = (uintptr_t)**(void **const *)first, b = (uintptr_t)**(void **const *)second;
    return (a > b) - (a < b);
}

// Opens the cells in the order of their addresses, as programs do, so that no two calls deadlock.
// `order` is room for one pointer a cell.
static bool open_cells(int count, void *const *cells, void **buffers, void *const **order) {
    for (int i = 0; i < count; i++) buffers[i] = NULL, order[i] = cells + i;
    if (count > 1) qsort(order, (size_t)count, sizeof *order, by_address);
    for (int i = 0; i < count; i++) {
        if (i > 0 && *order[i] == *order[i - 1]) {
            lk_set_fault((lk_fault){.status = LK_BAD_VALUE});
            return false;
        }
        if (!(buffers[order[i] - cells] = lk_cell_open(*order[i]))) return false;
    }
    return true;
}

static lk_status run_on(const lk_plan *plan, void *const *given, void **operands) {
    int threads =
        plan->useful_threads > 1 ? (int)lk_min(plan->useful_threads, lk_get_threads()) : 1;
    int64_t workspace_bytes = plan->shared_bytes + threads * plan->scratch_bytes;
    char *workspace = workspace_bytes ? lk_buffer_new(workspace_bytes) : NULL;
    if (workspace_bytes && !workspace) return LK_OUT_OF_MEMORY;

    lk_status status;
    void **spare = operands + plan->cells + plan->inputs + plan->outputs;
    if (!plan->cells || open_cells(plan->cells, given, operands, (void *const **)spare)) {
        job task = {plan, operands};
        double start = timers > 0 ? lk_now() : 0;
        status = lk_team_run(threads, run_kernel, &task, workspace, plan->shared_bytes,
                             plan->scratch_bytes);
        if (start) timed_seconds += lk_now() - start;
    } else {
        status = lk_last_fault().status;
    }
    for (int i = 0; i < plan->cells; i++)
        if (operands[i]) lk_cell_close(given[i]);
    if (workspace) lk_buffer_release(workspace);
    return status;
}

lk_status lk_run(const lk_plan *plan, void *const *cells_and_inputs, void **outputs) {
    int given = plan->cells + plan->inputs, count = given + plan->outputs + plan->cells, made = 0;
    void *few[OPERANDS_ON_STACK];
    void **operands = count <= OPERANDS_ON_STACK ? few : lk_buffer_new(count * sizeof(void *));
    if (!operands) return LK_OUT_OF_MEMORY;

    for (int i = plan->cells; i < given; i++) operands[i] = cells_and_inputs[i];
    while (made < plan->outputs && (outputs[made] = lk_buffer_new(plan->output_bytes[made]))) {
        operands[given + made] = outputs[made];
        made++;
    }
    lk_status status =
        made == plan->outputs ? run_on(plan, cells_and_inputs, operands) : LK_OUT_OF_MEMORY;
    if (status != LK_OK)
        while (made) lk_buffer_release(outputs[--made]);
    if (operands != few) lk_buffer_release(operands);
    return status;
}

void *lk_run_one(const lk_plan *plan, void *const *cells_and_inputs) {
    void *output;
    return lk_run(plan, cells_and_inputs, &output) == LK_OK ? output : NULL;
}

void *lk_run_unary(const lk_plan *plan, void *input) { return lk_run_one(plan, &input); }

void *lk_run_binary(const lk_plan *plan, void *first, void *second) {
    void *inputs[] = {first, second};
    return lk_run_one(plan, inputs);
}

void *lk_run_ternary(const lk_plan *plan, void *first, void *second, void *third) {
    void *inputs[] = {first, second, third};
    return lk_run_one(plan, inputs);
}

lk_status lk_run_unary_into(const lk_plan *plan, void *input, void *output) {
    void *operands[] = {input, output};
    return run_on(plan, operands, operands);
}

lk_status lk_run_binary_into(const lk_plan *plan, void *first, void *second, void *output) {
    void *operands[] = {first, second, output};
    return run_on(plan, operands, operands);
}
