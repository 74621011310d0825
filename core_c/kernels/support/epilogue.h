// What happens to the sums of a product or a convolution before they are stored. Each step does
// the arithmetic of the op that it stands for, so fusing it changes no bit.
#ifndef LK_EPILOGUE_H
#define LK_EPILOGUE_H

#include "vecmath.h"

// The steps, in the order in which they run. Those that are NULL or 0 are left out.
typedef struct {
    const element *bias;
    bool relu;
    const element *centre, *scale, *shift; // batch normalization
    const element *addend;                 // laid out as the result is
    bool has_ceiling;                      // a last ReLU, whose results stop at the ceiling
    element ceiling;
    const element *gate; // zeroes the result where it is not positive
    lk_block activation; // runs over stored results, while they are in cache
} lk_epilogue;

// The first of a kernel's parameters, if it has an epilogue. After the two factors come the
// operands that these name (the norm's are gamma, beta, the mean and the variance), then the
// result.
#define LK_EPILOGUE_FIELDS LK_EPILOGUE_FIELDS_AS()
#define LK_EPILOGUE_FIELDS_AS(prefix)                                                              \
    int64_t prefix##has_bias, prefix##has_norm, prefix##has_gate, prefix##has_addend,              \
        prefix##relu, prefix##activation;                                                          \
    double prefix##epsilon, prefix##ceiling;

typedef struct {
    LK_EPILOGUE_FIELDS
} lk_epilogue_params;

static inline void lk_norm_scales(element *scale, const element *gamma, const element *variance,
                                  double epsilon, int64_t count) {
    for (int64_t c = 0; c < count; c += LANES) {
        vec deviation = vsqrt(vload_up_to(variance + c, count - c) + (element)epsilon);
        vstore_up_to(scale + c, vload_up_to(gamma + c, count - c) / deviation, count - c);
    }
}

// How much `lk_read_epilogue` takes off the front of a thread's scratch.
static inline int64_t lk_epilogue_bytes(const void *params, int64_t columns) {
    bool has_norm = ((const lk_epilogue_params *)params)->has_norm;
    return has_norm ? lk_round_up(columns, 16) * ELEMENT_BYTES : 0;
}

// Fills in `epilogue` and gives the result's memory. `scratch` moves past what was used of it.
static inline element *lk_read_epilogue(lk_epilogue *epilogue, const void *params,
                                        void *const *operands, int64_t columns, char **scratch) {
    const lk_epilogue_params *p = params;
    void *const *next = operands + 2;
    *epilogue = (lk_epilogue){.relu = p->relu,
                              .has_ceiling = p->ceiling != 0,
                              .ceiling = (element)p->ceiling,
                              .activation = (lk_block)(intptr_t)p->activation};
    if (p->has_bias) epilogue->bias = *next++;
    if (p->has_norm) {
        lk_norm_scales((element *)*scratch, next[0], next[3], p->epsilon, columns);
        epilogue->scale = (element *)*scratch;
        epilogue->shift = next[1];
        epilogue->centre = next[2];
        *scratch += lk_epilogue_bytes(p, columns);
        next += 4;
    }
    if (p->has_gate) epilogue->gate = *next++;
    if (p->has_addend) epilogue->addend = *next++;
    return *next;
}

// Whether it does anything before the results are stored.
INLINE bool lk_has_steps(const lk_epilogue *e) {
    return e->bias || e->relu || e->scale || e->addend || e->has_ceiling || e->gate;
}

// The epilogue of the part of a result that starts in `column`, at offset `at`.
INLINE lk_epilogue lk_epilogue_from(lk_epilogue e, int64_t column, int64_t at) {
    if (e.bias) e.bias += column;
    if (e.scale) e.centre += column, e.scale += column, e.shift += column;
    if (e.addend) e.addend += at;
    if (e.gate) e.gate += at;
    return e;
}

// The compiler would keep a plain zero in a register throughout a tile, which has none to spare.
INLINE vec fresh_zero(void) {
    vec zero = vsplat(0);
#if VECTOR_BYTES == 32 || defined(__AVX512F__)
    __asm__ volatile("vxorps %0, %0, %0" : "=v"(zero));
#endif
    return zero;
}

// All but the activation, for `count` vectors that start in one column and have `left` lanes in
// use. The i-th goes to rows[i] + column.
INLINE void lk_finish_vectors(const lk_epilogue *e, vec *sums, const int64_t *rows, int count,
                              int64_t column, int64_t left) {
    if (e->bias) {
        vec bias = vload_up_to(e->bias + column, left);
        UNROLLED for (int i = 0; i < count; i++) sums[i] += bias;
    }
    if (e->relu) {
        vec zero = fresh_zero();
        UNROLLED for (int i = 0; i < count; i++) sums[i] = vmax(zero, sums[i]);
    }
    if (e->scale) {
        vec centre = vload_up_to(e->centre + column, left);
        vec scale = vload_up_to(e->scale + column, left);
        vec shift = vload_up_to(e->shift + column, left);
        UNROLLED for (int i = 0; i < count; i++) sums[i] = vfma(sums[i] - centre, scale, shift);
    }
    if (e->addend) {
        const element *addend = e->addend + column;
        UNROLLED for (int i = 0; i < count; i++) sums[i] += vload_up_to(addend + rows[i], left);
    }
    if (e->has_ceiling) {
        vec ceiling = vsplat(e->ceiling), zero = fresh_zero();
        UNROLLED for (int i = 0; i < count; i++) sums[i] = vmin(ceiling, vmax(zero, sums[i]));
    }
    if (e->gate) {
        const element *gate = e->gate + column;
        vec zero = fresh_zero();
        UNROLLED for (int i = 0; i < count; i++) sums[i] =
            vselect(vload_up_to(gate + rows[i], left) > zero, sums[i], vsplat(0));
    }
}

// The same for one sum. It goes through a vector, since a branch on its sign cannot be predicted.
INLINE element lk_finish(const lk_epilogue *e, element sum, int64_t row, int64_t column) {
    vec result = vsplat(sum);
    lk_finish_vectors(e, &result, &row, 1, column, 1);
    return result[0];
}

// The activation, for a block of results whose rows are `step` apart.
static inline void lk_activate(const lk_epilogue *e, element *results, int64_t rows,
                               int64_t columns, int64_t step) {
    if (!e->activation) return;
    if (columns == step) columns *= rows, rows = 1;
    for (; rows > 0; rows--, results += step) e->activation(columns, results, results, NULL, NULL);
}

#endif
