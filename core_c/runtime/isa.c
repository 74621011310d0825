// The table of kernels, and the choice of an instruction set among their builds.
#include <string.h>

#include "runtime.h"

static const char *const isa_names[] = {"baseline", "avx2", "avx512"};

static lk_kernel *kernels;
static int best_built, chosen;

void lk_register(lk_kernel *kernel) {
    kernel->next = kernels;
    kernels = kernel;
    if (kernel->isa > best_built) best_built = kernel->isa;
}

static int best_supported(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return LK_ISA_BASELINE;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return wide ? LK_ISA_AVX512 : LK_ISA_AVX2;
#else
    return LK_ISA_BASELINE;
#endif
}

const char *lk_isa_name(int index) {
    return index >= 0 && index <= best_built && index <= best_supported() ? isa_names[index] : NULL;
}

int lk_get_isa(void) { return chosen; }

void lk_set_isa(int index) {
    if (lk_isa_name(index)) chosen = index;
}

static const lk_kernel *find(const char *name, const char *dtype, bool block) {
    const lk_kernel *best = NULL;
    for (const lk_kernel *kernel = kernels; kernel; kernel = kernel->next) {
        if (kernel->isa > chosen || (best && kernel->isa <= best->isa)) continue;
        if ((kernel->block != NULL) != block || kernel->name[0] != name[0]) continue;
        if (!strcmp(kernel->name, name) && !strcmp(kernel->dtype, dtype)) best = kernel;
    }
    return best;
}

const lk_kernel *lk_kernel_find(const char *name, const char *dtype) {
    return find(name, dtype, false);
}

const char *lk_kernel_fields(const lk_kernel *kernel) { return kernel->fields; }

int64_t lk_block_find(const char *name, const char *dtype) {
    const lk_kernel *kernel = find(name, dtype, true);
    return kernel ? (int64_t)(intptr_t)kernel->block : 0;
}
