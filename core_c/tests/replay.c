// Replays the kernel calls that tests/ops/record_calls.py saved, on every instruction set of this
// build and on two team sizes. The file's layout is described there.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layerkit.h"

enum { MOST_OPERANDS = 64 };

typedef struct {
    int64_t bytes;
    char *data;
} blob;

typedef struct {
    int64_t recorded_address;
    blob name, dtype;
} function;

static FILE *file;

static void read_exactly(void *to, int64_t bytes) {
    if (fread(to, 1, (size_t)bytes, file) == (size_t)bytes) return;
    fputs("the file of calls ends early\n", stderr);
    exit(2);
}

static int64_t read_number(void) {
    int64_t number;
    read_exactly(&number, sizeof number);
    return number;
}

// Ends with a NUL, so that text can be used as it is.
static blob read_blob(void) {
    blob result = {.bytes = read_number()};
    result.data = calloc((size_t)result.bytes + 1, 1);
    read_exactly(result.data, result.bytes);
    return result;
}

static double float_at(const void *values, int64_t item_bytes, int64_t i) {
    return item_bytes == 4 ? ((const float *)values)[i] : ((const double *)values)[i];
}

static int agrees(const void *got, blob wanted, int64_t float_bytes) {
    if (!float_bytes) return !memcmp(got, wanted.data, (size_t)wanted.bytes);
    double largest = 1, tolerance = float_bytes == 4 ? 2e-5 : 1e-11;
    for (int64_t i = 0; i < wanted.bytes / float_bytes; i++) {
        double size = fabs(float_at(wanted.data, float_bytes, i));
        if (isfinite(size) && size > largest) largest = size;
    }
    for (int64_t i = 0; i < wanted.bytes / float_bytes; i++) {
        double a = float_at(got, float_bytes, i), b = float_at(wanted.data, float_bytes, i);
        if (!(a == b || fabs(a - b) <= tolerance * largest || (isnan(a) && isnan(b)))) return 0;
    }
    return 1;
}

static void relocate(blob params, const function *functions, int64_t count) {
    int64_t *words = (int64_t *)params.data;
    for (int64_t i = 0; i < params.bytes / 8; i++)
        for (const function *f = functions; f < functions + count; f++)
            if (words[i] == f->recorded_address) {
                words[i] = lk_block_find(f->name.data, f->dtype.data);
                break;
            }
}

static int replay_call(const function *functions, int64_t function_count) {
    blob label = read_blob(), name = read_blob(), dtype = read_blob(), params = read_blob();
    void *inputs[MOST_OPERANDS], *outputs[MOST_OPERANDS];
    blob wanted[MOST_OPERANDS];
    int64_t output_bytes[MOST_OPERANDS], float_bytes[MOST_OPERANDS];
    int input_count = (int)read_number();
    for (int i = 0; i < input_count; i++) inputs[i] = read_blob().data;
    int output_count = (int)read_number();
    for (int i = 0; i < output_count; i++) {
        float_bytes[i] = read_number();
        wanted[i] = read_blob();
        output_bytes[i] = wanted[i].bytes;
    }

    relocate(params, functions, function_count);
    lk_plan *plan = lk_plan_new(lk_kernel_find(name.data, dtype.data), params.data, params.bytes, 0,
                                input_count, output_count, output_bytes);
    int good = 1;
    for (int threads = 1; threads <= 3; threads += 2) {
        lk_set_threads(threads);
        int ran = lk_run(plan, inputs, outputs) == LK_OK;
        good &= ran;
        for (int i = 0; ran && i < output_count; i++) {
            good &= agrees(outputs[i], wanted[i], float_bytes[i]);
            lk_buffer_release(outputs[i]);
        }
    }
    if (!good) printf("FAILED %s: %s on %s\n", label.data, name.data, lk_isa_name(lk_get_isa()));

    lk_plan_free(plan);
    for (int i = 0; i < input_count; i++) free(inputs[i]);
    for (int i = 0; i < output_count; i++) free(wanted[i].data);
    free(label.data), free(name.data), free(dtype.data), free(params.data);
    return good;
}

int main(int argc, char **argv) {
    if (argc != 2 || !(file = fopen(argv[1], "rb"))) {
        fputs("usage: replay FILE_OF_CALLS\n", stderr);
        return 2;
    }
    int64_t function_count = read_number();
    function *functions = calloc((size_t)function_count, sizeof *functions);
    for (int64_t i = 0; i < function_count; i++) {
        functions[i].recorded_address = read_number();
        functions[i].name = read_blob();
        functions[i].dtype = read_blob();
    }
    int64_t calls = read_number(), passed = 0, failed = 0;
    long first_call = ftell(file);
    for (int isa = 0; lk_isa_name(isa); isa++) {
        lk_set_isa(isa);
        fseek(file, first_call, SEEK_SET);
        for (int64_t call = 0; call < calls; call++)
            ++*(replay_call(functions, function_count) ? &passed : &failed);
    }
    printf("%lld passed, %lld failed\n", (long long)passed, (long long)failed);
    return failed || !passed;
}
