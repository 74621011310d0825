// Checks that values are in the range that a loss or a metric is defined for.
// Dtypes: float32 float64
#include "support/simd.h"

// Fails with the first value that is below `low` or above `high`, in thousandths. NaN passes.
LK_PARAMS(bounded, int64_t size; double low, high;);

// One thread, so that the value which is reported is always the same.
static void prepare(bounded *p, lk_needs *needs) { (void)p, needs->nanoseconds = 1; }

static void run(const bounded *p, void *const *operands, lk_worker *worker) {
    const element *x = operands[0], low = (element)p->low, high = (element)p->high;
    int outside = 0;
    for (int64_t i = 0; i < p->size; i++) outside |= (x[i] < low) | (x[i] > high);
    if (!outside) return;
    while (!(*x < low || *x > high)) x++;
    lk_fail(worker, LK_BAD_VALUE, (int64_t)rint(fmax(-1e18, fmin(1e18, 1000 * (double)*x))), 0);
}

LK_KERNEL(require_range, bounded, prepare, run);
