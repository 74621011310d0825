// Eigenvalues and eigenvectors of a stack of general matrices, by the shifted QR algorithm in
// complex arithmetic. A thread takes whole matrices.
// Dtypes: float64
#include <float.h>

#include "support/simd.h"

LK_PARAMS(eigen, int64_t batch, rows, columns;);

enum { MOST_STEPS_PER_VALUE = 300 };

// Not every C compiler has complex numbers of its own.
typedef struct {
    double re, im;
} number;

static number plus(number a, number b) { return (number){a.re + b.re, a.im + b.im}; }
static number minus(number a, number b) { return (number){a.re - b.re, a.im - b.im}; }
static number conjugate(number a) { return (number){a.re, -a.im}; }
static number scaled(number a, double factor) { return (number){a.re * factor, a.im * factor}; }
static double size_of(number a) { return hypot(a.re, a.im); }

static number times(number a, number b) {
    return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static number over(number a, number b) {
    double size = size_of(b);
    return scaled(times(a, conjugate(scaled(b, 1 / size))), 1 / size);
}

static number square_root(number a) {
    double larger = sqrt((size_of(a) + fabs(a.re)) / 2);
    if (larger == 0) return a;
    double smaller = fabs(a.im) / (2 * larger);
    return a.re >= 0 ? (number){larger, copysign(smaller, a.im)}
                     : (number){smaller, copysign(larger, a.im)};
}

// Replaces t with G t G*, and q with q G*, for the rotation G of rows `row` and `row + 1` that
// turns (a, b) into a multiple of (1, 0).
static void rotate(number *t, number *q, int64_t n, int64_t row, number a, number b) {
    if (size_of(b) == 0) return;
    double length = hypot(size_of(a), size_of(b));
    number c = scaled(a, 1 / length), s = scaled(b, 1 / length);
    for (int64_t j = 0; j < n; j++) {
        number x = t[row * n + j], y = t[(row + 1) * n + j];
        t[row * n + j] = plus(times(conjugate(c), x), times(conjugate(s), y));
        t[(row + 1) * n + j] = minus(times(c, y), times(s, x));
    }
    for (int64_t i = 0; i < 2 * n; i++) {
        number *pair = (i < n ? t + i * n : q + (i - n) * n) + row, x = pair[0], y = pair[1];
        pair[0] = plus(times(x, c), times(y, s));
        pair[1] = minus(times(y, conjugate(c)), times(x, conjugate(s)));
    }
}

// Zeroes the entry at (row + 1, column) against the one above it.
static void eliminate(number *t, number *q, int64_t n, int64_t row, int64_t column) {
    rotate(t, q, n, row, t[row * n + column], t[(row + 1) * n + column]);
    t[(row + 1) * n + column] = (number){0, 0};
}

// Wilkinson's shift: the eigenvalue of the 2 x 2 block that ends at `corner` which is nearer to it.
static number shift_at(const number *corner, int64_t n) {
    number product = times(corner[-1], corner[-n]);
    number half = scaled(minus(corner[-n - 1], *corner), 0.5);
    number root = square_root(plus(times(half, half), product));
    number sum = plus(half, root), difference = minus(half, root);
    number larger = size_of(sum) > size_of(difference) ? sum : difference;
    return size_of(larger) == 0 ? *corner : minus(*corner, over(product, larger));
}

// Turns t into the upper triangle of its Schur form, with q the unitary basis. False if it fails.
static bool triangulate(number *t, number *q, int64_t n) {
    for (int64_t column = 0; column + 2 < n; column++)
        for (int64_t row = n - 2; row > column; row--) eliminate(t, q, n, row, column);
    int steps = 0;
    for (int64_t last = n - 1; last > 0;) {
        int64_t first = last;
        for (; first > 0; first--) {
            number *diagonal = t + first * (n + 1);
            double beside = size_of(*diagonal) + size_of(diagonal[-n - 1]);
            if (size_of(diagonal[-1]) <= DBL_EPSILON * fmax(beside, DBL_EPSILON)) {
                diagonal[-1] = (number){0, 0};
                break;
            }
        }
        if (first == last) {
            last--, steps = 0;
            continue;
        }
        if (++steps > MOST_STEPS_PER_VALUE) return false;
        number *corner = t + last * (n + 1), shift = shift_at(corner, n);
        if (steps % 10 == 0) shift.re += 0.75 * size_of(corner[-1]); // breaks a cycle
        rotate(t, q, n, first, minus(t[first * (n + 1)], shift), t[(first + 1) * n + first]);
        for (int64_t row = first + 1; row < last; row++) eliminate(t, q, n, row, row - 1);
    }
    return true;
}

// Writes the k-th vector down the column at `vectors`, with a length of 1 and its largest entry
// real and positive.
static void find_vector(const number *t, const number *q, int64_t n, int64_t k, number *y,
                        number *vectors) {
    y[k] = (number){1, 0};
    for (int64_t i = k - 1; i >= 0; i--) {
        number sum = {0, 0}, gap = minus(t[k * (n + 1)], t[i * (n + 1)]);
        for (int64_t j = i + 1; j <= k; j++) sum = plus(sum, times(t[i * n + j], y[j]));
        y[i] = over(sum, size_of(gap) < DBL_EPSILON ? (number){DBL_EPSILON, 0} : gap);
        double size = size_of(y[i]); // repeated eigenvalues would make it overflow
        for (int64_t j = i; j <= k && size > 1; j++) y[j] = scaled(y[j], 1 / size);
    }
    number largest = {0, 0};
    double length = 0;
    for (int64_t i = 0; i < n; i++) {
        number sum = {0, 0};
        for (int64_t j = 0; j <= k; j++) sum = plus(sum, times(q[i * n + j], y[j]));
        vectors[i * n] = sum, length = hypot(length, size_of(sum));
        if (size_of(sum) > size_of(largest)) largest = sum;
    }
    number factor = scaled(conjugate(largest), 1 / (size_of(largest) * length));
    for (int64_t i = 0; i < n; i++) vectors[i * n] = times(vectors[i * n], factor);
}

// The place of the k-th value by rising real part. The imaginary part orders a conjugate pair,
// whose real parts differ only by rounding.
static int64_t place_of(const number *t, int64_t n, int64_t k) {
    int64_t place = 0;
    double own = t[k * (n + 1)].re + 1e-6 * t[k * (n + 1)].im;
    for (int64_t i = 0; i < n; i++) {
        double other = t[i * (n + 1)].re + 1e-6 * t[i * (n + 1)].im;
        place += other < own || (other == own && i < k);
    }
    return place;
}

static void prepare(eigen *p, lk_needs *needs) {
    needs->nanoseconds = 50.0 * (double)p->batch * (double)p->rows * (double)(p->rows * p->rows);
    needs->scratch_bytes = (2 * p->rows + 1) * p->rows * (int64_t)sizeof(number);
}

// Operands: A, its eigenvalues [rows, 2], and its eigenvectors as columns [rows, rows, 2]. A matrix
// that is not finite gives NaN.
static void run(const eigen *p, void *const *operands, lk_worker *worker) {
    const int64_t n = p->rows;
    lk_range mine = lk_share(p->batch, 1, worker);
    for (int64_t b = mine.begin; b < mine.end; b++) {
        const double *a = (double *)operands[0] + b * n * n;
        number *values = (number *)operands[1] + b * n,
               *vectors = (number *)operands[2] + b * n * n;
        number *t = worker->scratch, *q = t + n * n;
        double largest = 0;
        bool is_finite = true;
        for (int64_t i = 0; i < n * n; i++)
            largest = fmax(largest, fabs(a[i])), is_finite = is_finite && isfinite(a[i]);
        double scale = is_finite && largest > 0 ? ldexp(1, ilogb(largest)) : 1;
        for (int64_t i = 0; i < n * n; i++)
            t[i] = (number){a[i] / scale, 0}, q[i] = (number){i % (n + 1) == 0, 0};
        if (!is_finite || !triangulate(t, q, n)) {
            for (int64_t i = 0; i < n * n; i++) values[i % n] = vectors[i] = (number){NAN, NAN};
            continue;
        }
        for (int64_t k = 0; k < n; k++) {
            int64_t place = place_of(t, n, k);
            number value = t[k * (n + 1)];
            if (fabs(value.im) < 64 * DBL_EPSILON * (double)n) value.im = 0; // rounding alone
            values[place] = scaled(value, scale);
            find_vector(t, q, n, k, q + n * n, vectors + place);
        }
    }
}

LK_KERNEL(eig, eigen, prepare, run);
