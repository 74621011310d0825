// The executor: runs a program's plans in order, for one step or many, in one parallel region.
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

struct lk_program {
    lk_program_layout layout;
    int64_t operands, bases;
    int useful_threads;
    int64_t scratch_bytes, shared_bytes;
    int64_t batch_bytes; // room for a copy of every input
};

// The state of one call. Concurrent calls share nothing but the cells.
typedef struct {
    const lk_program *program;
    void *const *given;
    lk_feed *feed;
    double *node_seconds;
    char **bases;
    void **operands;
    char *batch;
    double deadline;
    bool running;
} call;

static int64_t operands_of(const lk_plan *plan) {
    return plan->cells + plan->inputs + plan->outputs;
}

lk_program *lk_program_new(const lk_program_layout *layout) {
    lk_program *program = malloc(sizeof *program);
    if (!program) return NULL;
    *program = (lk_program){.layout = *layout, .useful_threads = 1};
    program->bases = 1 + layout->inputs + layout->outputs + layout->cells + layout->constants;
    for (int64_t node = 0; node < layout->nodes; node++) {
        const lk_plan *plan = layout->plans[node];
        program->operands += operands_of(plan);
        program->useful_threads = (int)lk_max(program->useful_threads, plan->useful_threads);
        program->scratch_bytes = lk_max(program->scratch_bytes, plan->scratch_bytes);
        program->shared_bytes = lk_max(program->shared_bytes, plan->shared_bytes);
    }
    for (int64_t i = 0; i < layout->inputs; i++)
        program->batch_bytes += lk_round_up(layout->input_bytes[i], LK_ALIGNMENT);
    return program;
}

void lk_program_free(lk_program *program) { free(program); }

static char **cell_bases(const call *run) {
    return run->bases + 1 + run->program->layout.inputs + run->program->layout.outputs;
}

static void unbind_cells(call *run, int64_t count, bool roll_back) {
    char **buffers = cell_bases(run);
    for (int64_t i = 0; i < count; i++) {
        lk_binding binding = run->program->layout.bindings[i];
        if (roll_back && binding.backup >= 0)
            memcpy(buffers[i], run->bases[0] + binding.backup, (size_t)binding.cell->bytes);
        if (binding.written)
            lk_cell_close(binding.cell);
        else
            lk_buffer_release(buffers[i]);
    }
}

// Cells are bound for one step at a time, so that other threads can read them in between.
static bool bind_cells(call *run, lk_worker *worker) {
    char **buffers = cell_bases(run);
    for (int64_t i = 0; i < run->program->layout.cells; i++) {
        lk_binding binding = run->program->layout.bindings[i];
        buffers[i] = binding.written ? lk_cell_open(binding.cell) : lk_cell_read(binding.cell);
        if (!buffers[i]) {
            unbind_cells(run, i, false);
            lk_fail(worker, LK_OUT_OF_MEMORY, binding.cell->bytes, 0);
            return false;
        }
        if (binding.backup >= 0)
            memcpy(run->bases[0] + binding.backup, buffers[i], (size_t)binding.cell->bytes);
    }
    return true;
}

static int64_t next_position(const lk_feed *feed) {
    return feed->first + feed->steps_done * feed->batch_rows;
}

static bool rows_exist(const lk_feed *feed, lk_worker *worker) {
    for (int64_t i = 0; feed->order && i < feed->batch_rows; i++) {
        int64_t row = feed->order[next_position(feed) + i];
        if (row >= 0 && row < feed->rows) continue;
        lk_fail(worker, LK_OUT_OF_RANGE, row, feed->rows);
        return false;
    }
    return true;
}

static void place_inputs_and_outputs(call *run) {
    const lk_program_layout *layout = &run->program->layout;
    const lk_feed *feed = run->feed;
    char *batch = run->batch;
    for (int64_t i = 0; i < layout->inputs; i++) {
        int64_t bytes = layout->input_bytes[i];
        if (feed->order) {
            run->bases[1 + i] = batch;
            batch += lk_round_up(bytes, LK_ALIGNMENT);
        } else {
            int64_t skipped = next_position(feed) * (bytes / feed->batch_rows);
            run->bases[1 + i] = (char *)run->given[i] + skipped;
        }
    }
    for (int64_t i = 0; i < layout->outputs; i++) {
        int64_t skipped = feed->collect ? feed->steps_done * layout->output_bytes[i] : 0;
        run->bases[1 + layout->inputs + i] = (char *)run->given[layout->inputs + i] + skipped;
    }
}

// Decides whether another step runs, and if so points every operand at its memory.
static void begin_step(call *run, lk_worker *worker) {
    const lk_feed *feed = run->feed;
    run->running = worker->team->failed_node == INT64_MAX && feed->steps_done < feed->steps &&
                   (feed->steps_done == 0 || lk_now() < run->deadline);
    if (!run->running) return;
    run->running = rows_exist(feed, worker) && bind_cells(run, worker);
    if (!run->running) return;
    place_inputs_and_outputs(run);
    const lk_place *places = run->program->layout.places;
    for (int64_t i = 0; i < run->program->operands; i++)
        run->operands[i] = run->bases[places[i].base] + places[i].offset;
}

static void gather_batch(const call *run, const lk_worker *worker) {
    const lk_program_layout *layout = &run->program->layout;
    const int64_t *order = run->feed->order + next_position(run->feed);
    lk_range rows = lk_share(run->feed->batch_rows, 1, worker);
    for (int64_t i = 0; i < layout->inputs; i++) {
        int64_t row_bytes = layout->input_bytes[i] / run->feed->batch_rows;
        const char *source = run->given[i];
        for (int64_t row = rows.begin; row < rows.end; row++)
            __builtin_prefetch(source + order[row] * row_bytes);
        for (int64_t row = rows.begin; row < rows.end; row++)
            memcpy(run->bases[1 + i] + row * row_bytes, source + order[row] * row_bytes,
                   (size_t)row_bytes);
    }
}

// Nodes that want one thread run back to back on the first, with no barrier between them.
static void run_nodes(const call *run, const lk_worker *worker) {
    const lk_program_layout *layout = &run->program->layout;
    lk_team *team = worker->team;
    void **operands = run->operands;
    bool others_worked = run->feed->order != NULL;
    double *seconds = worker->thread == 0 ? run->node_seconds : NULL,
           start = seconds ? lk_now() : 0;
    for (int64_t node = 0; node < layout->nodes; node++) {
        const lk_plan *plan = layout->plans[node];
        lk_worker member = *worker;
        member.threads = (int)lk_min(plan->useful_threads, worker->threads);
        member.node = node;
        if (others_worked || member.threads > 1)
            lk_gate_pass(&team->between_kernels, worker->threads);
        if (seconds && node > 0) {
            double end = lk_now();
            seconds[node - 1] += end - start;
            start = end;
        }
        // A fault in this very node must not count: the others are waiting at its barriers.
        bool healthy = atomic_load_explicit(&team->failed_node, memory_order_relaxed) >= node;
        if (healthy && member.thread < member.threads)
            plan->kernel->run(plan->params, operands, &member);
        others_worked = member.threads > 1;
        operands += operands_of(plan);
    }
    lk_gate_pass(&team->between_kernels, worker->threads);
    if (seconds && layout->nodes) seconds[layout->nodes - 1] += lk_now() - start;
}

static void run_steps(void *job, lk_worker *worker) {
    call *run = job;
    worker->node = -1;
    for (;;) {
        if (worker->thread == 0) begin_step(run, worker);
        lk_gate_pass(&worker->team->between_kernels, worker->threads);
        if (!run->running) return;
        if (run->feed->order) gather_batch(run, worker);
        run_nodes(run, worker);
        if (worker->thread == 0) {
            bool failed = worker->team->failed_node != INT64_MAX;
            unbind_cells(run, run->program->layout.cells, failed);
            run->feed->steps_done += !failed;
        }
    }
}

lk_status lk_program_run(const lk_program *program, void *const *inputs_and_outputs, lk_feed *feed,
                         double *node_seconds) {
    const lk_program_layout *layout = &program->layout;
    lk_feed one_step = {.batch_rows = 1, .steps = 1};
    if (!feed) feed = &one_step;
    feed->steps_done = 0;

    int threads = (int)lk_min(program->useful_threads, lk_get_threads());
    int64_t table_bytes = (program->bases + program->operands) * (int64_t)sizeof(void *);
    int64_t arena_at = lk_round_up(table_bytes, LK_ALIGNMENT);
    int64_t batch_at = arena_at + lk_round_up(layout->arena_bytes, LK_ALIGNMENT);
    int64_t workspace_at = batch_at + (feed->order ? program->batch_bytes : 0);
    char *frame =
        lk_buffer_new(workspace_at + program->shared_bytes + threads * program->scratch_bytes);
    if (!frame) return LK_OUT_OF_MEMORY;

    call run = {
        .program = program,
        .given = inputs_and_outputs,
        .feed = feed,
        .node_seconds = node_seconds,
        .bases = (char **)frame,
        .operands = (void **)frame + program->bases,
        .batch = frame + batch_at,
        .deadline = feed->steps > 1 ? lk_now() + feed->seconds : 0,
    };
    run.bases[0] = frame + arena_at;
    for (int64_t i = 0; i < layout->constants; i++)
        cell_bases(&run)[layout->cells + i] = layout->constant_data[i];
    lk_status status = lk_team_run(threads, run_steps, &run, frame + workspace_at,
                                   program->shared_bytes, program->scratch_bytes);
    lk_buffer_release(frame);
    return status;
}
