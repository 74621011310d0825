// Factorisations of a stack of matrices. A thread takes whole matrices, and works along their rows.
// Dtypes: float64
#include "support/simd.h"

LK_PARAMS(stack, int64_t batch, rows, columns, kept, lower, unit;);

enum { MOST_SWEEPS = 60 };

static void add_scaled(double *to, const double *from, double factor, int64_t count) {
    for (int64_t i = 0; i < count; i++) to[i] += factor * from[i];
}

static double dot(const double *a, const double *b, int64_t count) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (int j = 0; j < 4; j++) sums[j] += a[i + j] * b[i + j];
    for (; i < count; i++) sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void swap(double *a, double *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double held = a[i];
        a[i] = b[i], b[i] = held;
    }
}

static void set_identity(double *to, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++) to[i * columns + j] = i == j;
}

// Transposes, and divides by a power of two so that no square overflows. Gives that divisor.
static double take_columns(double *to, const double *from, int64_t rows, int64_t columns) {
    double largest = 0;
    for (int64_t i = 0; i < rows * columns; i++) largest = fmax(largest, fabs(from[i]));
    double scale = largest > 0 && isfinite(largest) ? ldexp(1, ilogb(largest)) : 1;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++) to[j * rows + i] = from[i * columns + j] / scale;
    return scale;
}

static void prepare(stack *p, lk_needs *needs) {
    needs->nanoseconds = (double)p->batch * (double)p->rows * (double)p->rows * (double)p->columns;
}

static void prepare_with_room(stack *p, lk_needs *needs) {
    prepare(p, needs);
    needs->scratch_bytes = (p->rows * (p->columns + p->kept) + p->columns) * 8;
}

// Operands: A, both factors in one matrix, the row that each step swapped in, and the rows' order.
static void run_lu(const stack *p, void *const *operands, lk_worker *worker) {
    const int64_t n = p->rows;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        double *a = (double *)operands[1] + b * n * n;
        int32_t *pivots = (int32_t *)operands[2] + b * n, *order = (int32_t *)operands[3] + b * n;
        memcpy(a, (double *)operands[0] + b * n * n, (size_t)(n * n) * 8);
        for (int64_t i = 0; i < n; i++) order[i] = (int32_t)i;
        for (int64_t k = 0; k < n; k++) {
            int64_t best = k;
            for (int64_t i = k + 1; i < n; i++)
                if (fabs(a[i * n + k]) > fabs(a[best * n + k])) best = i;
            int32_t row = order[best];
            order[best] = order[k], order[k] = row, pivots[k] = (int32_t)best;
            swap(a + k * n, a + best * n, n);
            for (int64_t i = k + 1; i < n && a[k * n + k] != 0; i++) {
                a[i * n + k] /= a[k * n + k];
                add_scaled(a + i * n + k + 1, a + k * n + k + 1, -a[i * n + k], n - k - 1);
            }
        }
    }
}

LK_KERNEL(lu, stack, prepare, run_lu);

// Operands: a symmetric A, and L.
static void run_cholesky(const stack *p, void *const *operands, lk_worker *worker) {
    const int64_t n = p->rows;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        const double *a = (double *)operands[0] + b * n * n;
        double *l = (double *)operands[1] + b * n * n;
        memset(l, 0, (size_t)(n * n) * 8);
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 0; j <= i; j++) {
                double rest = a[i * n + j] - dot(l + i * n, l + j * n, j);
                if (i == j && !(rest > 0)) {
                    lk_fail(worker, LK_OUT_OF_RANGE, i, n);
                    return;
                }
                l[i * n + j] = i == j ? sqrt(rest) : rest / l[j * n + j];
            }
    }
}

LK_KERNEL(cholesky, stack, prepare, run_cholesky);

// Operands: a triangle (whose diagonal counts as ones if `unit`), right-hand sides, and solutions.
static void run_substitute(const stack *p, void *const *operands, lk_worker *worker) {
    const int64_t n = p->rows, width = p->columns;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        const double *a = (double *)operands[0] + b * n * n;
        double *x = (double *)operands[2] + b * n * width;
        memcpy(x, (double *)operands[1] + b * n * width, (size_t)(n * width) * 8);
        for (int64_t step = 0; step < n; step++) {
            int64_t i = p->lower ? step : n - 1 - step, first = p->lower ? 0 : i + 1;
            for (int64_t j = first; j < first + step; j++)
                add_scaled(x + i * width, x + j * width, -a[i * n + j], width);
            for (int64_t j = 0; j < width && !p->unit; j++) x[i * width + j] /= a[i * n + i];
        }
    }
}

LK_KERNEL(substitute, stack, prepare, run_substitute);

// Applies I - weight v v' to `x`, where v is 1 and then the values that follow `v[0]`.
static void reflect(double *x, const double *v, double weight, int64_t count) {
    double along = weight * (x[0] + dot(x + 1, v + 1, count - 1));
    x[0] -= along;
    add_scaled(x + 1, v + 1, -along, count - 1);
}

// Householder's method, on a matrix of m >= n that is stored by columns at the start of `room`. It
// leaves R there, and writes the first `kept` columns of Q by rows.
static void triangulate(double *room, int64_t m, int64_t n, int64_t kept, double *q) {
    double *basis = room + m * n, *weights = basis + m * kept;
    for (int64_t k = 0; k < n; k++) {
        double *v = room + k * m + k, below = dot(v + 1, v + 1, m - k - 1);
        double top = below == 0 ? v[0] : -copysign(sqrt(v[0] * v[0] + below), v[0]);
        weights[k] = below == 0 ? 0 : (top - v[0]) / top;
        for (int64_t i = 1; i < m - k && below != 0; i++) v[i] /= v[0] - top;
        v[0] = top;
        for (int64_t j = k + 1; j < n; j++) reflect(room + j * m + k, v, weights[k], m - k);
    }
    set_identity(basis, kept, m);
    for (int64_t j = 0; j < kept; j++) {
        for (int64_t k = lk_min(j, n - 1); k >= 0; k--)
            reflect(basis + j * m + k, room + k * m + k, weights[k], m - k);
        for (int64_t i = 0; i < m; i++) q[i * kept + j] = basis[j * m + i];
    }
}

// Operands: A with no more columns than rows, Q [rows, kept], and R [kept, columns].
static void run_qr(const stack *p, void *const *operands, lk_worker *worker) {
    const int64_t m = p->rows, n = p->columns, kept = p->kept;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        double *room = worker->scratch, *r = (double *)operands[2] + b * kept * n;
        double scale = take_columns(room, (double *)operands[0] + b * m * n, m, n);
        triangulate(room, m, n, kept, (double *)operands[1] + b * m * kept);
        for (int64_t i = 0; i < kept; i++)
            for (int64_t j = 0; j < n; j++) r[i * n + j] = i > j ? 0 : room[j * m + i] * scale;
    }
}

LK_KERNEL(qr, stack, prepare_with_room, run_qr);

static void rotate(double *a, double *b, double cosine, double sine, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double first = a[i];
        a[i] = cosine * first - sine * b[i], b[i] = sine * first + cosine * b[i];
    }
}

// One-sided Jacobi: turns n vectors of m values until they are orthogonal, and sorts them, longest
// first. `turns` gets the same turns from the identity, and `sizes` the lengths.
static void orthogonalise(double *vectors, int64_t m, int64_t n, double *turns, double *sizes) {
    set_identity(turns, n, n);
    bool turned = true;
    for (int sweep = 0; turned && sweep < MOST_SWEEPS; sweep++) {
        turned = false;
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = i + 1; j < n; j++) {
                double *a = vectors + i * m, *b = vectors + j * m;
                double aa = dot(a, a, m), bb = dot(b, b, m), ab = dot(a, b, m);
                if (!(fabs(ab) > 1e-15 * sqrt(aa * bb)) || fmin(aa, bb) < 1e-60) continue;
                double ratio = (bb - aa) / (2 * ab);
                double tangent = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio));
                double cosine = 1 / hypot(1, tangent);
                rotate(a, b, cosine, cosine * tangent, m);
                rotate(turns + i * n, turns + j * n, cosine, cosine * tangent, n);
                turned = true;
            }
    }
    for (int64_t i = 0; i < n; i++) sizes[i] = sqrt(dot(vectors + i * m, vectors + i * m, m));
    for (int64_t i = 0; i < n; i++) {
        int64_t best = i;
        for (int64_t j = i + 1; j < n; j++)
            if (sizes[j] > sizes[best]) best = j;
        swap(sizes + i, sizes + best, 1);
        swap(vectors + i * m, vectors + best * m, m);
        swap(turns + i * n, turns + best * n, n);
    }
}

// Operands: A with no more columns than rows, U [rows, kept], the singular values, and V'.
static void run_svd(const stack *p, void *const *operands, lk_worker *worker) {
    const int64_t m = p->rows, n = p->columns, kept = p->kept;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        double *room = worker->scratch, *u = (double *)operands[1] + b * m * kept;
        double *values = (double *)operands[2] + b * n;
        double scale = take_columns(room, (double *)operands[0] + b * m * n, m, n);
        orthogonalise(room, m, n, (double *)operands[3] + b * n * n, values);
        triangulate(room, m, n, kept, u); // which also finds directions for the vectors of length 0
        for (int64_t j = 0; j < n; j++) {
            values[j] *= scale;
            for (int64_t i = 0; i < m && room[j * m + j] < 0; i++) u[i * kept + j] *= -1;
        }
    }
}

LK_KERNEL(svd, stack, prepare_with_room, run_svd);

// Operands: a symmetric A, its eigenvalues from the lowest, and its eigenvectors as rows. For a
// large enough shift, shift I - A is positive, and so its singular vectors are those eigenvectors.
static void run_eigh(const stack *p, void *const *operands, lk_worker *worker) {
    const int64_t n = p->rows;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        double *room = worker->scratch, *values = (double *)operands[1] + b * n;
        double scale = take_columns(room, (double *)operands[0] + b * n * n, n, n);
        double shift = 2 * sqrt(dot(room, room, n * n));
        for (int64_t i = 0; i < n; i++) room[i * n + i] -= shift;
        orthogonalise(room, n, n, (double *)operands[2] + b * n * n, values);
        for (int64_t i = 0; i < n; i++) values[i] = (shift - values[i]) * scale;
    }
}

LK_KERNEL(eigh, stack, prepare_with_room, run_eigh);
