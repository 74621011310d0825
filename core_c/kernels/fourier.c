// The discrete Fourier transform of each row, in O(n log n) for any length.
//
// Stockham's passes work on a tile of rows laid out as [length, rows], so their inner loop is
// contiguous whether the tile has one long row or a short one in each lane. A value's arithmetic
// is the same in any tile. A length with a large prime factor becomes a convolution (Bluestein).
// Dtypes: float32 float64
#include "support/simd.h"

enum { LARGEST_RADIX = 13, FINE_ROOTS = 64, TILE_BYTES = 1 << 20, LINE = 64 };

// Operands: the real parts [rows, length], the imaginary ones unless `is_real`, and the two parts
// of the first `kept` terms. `size` is the length that the passes work on.
LK_PARAMS(transform, int64_t rows, length, kept, is_real, size, tile;);

typedef struct {
    element *real, *imaginary;
} planes;

typedef struct {
    vec real, imaginary;
} pair;

INLINE pair load(planes x, int64_t at, int64_t count) {
    return (pair){vload_up_to(x.real + at, count), vload_up_to(x.imaginary + at, count)};
}

INLINE void store(planes x, int64_t at, pair value, int64_t count) {
    vstore_up_to(x.real + at, value.real, count);
    vstore_up_to(x.imaginary + at, value.imaginary, count);
}

INLINE pair spread(planes x, int64_t at) {
    return (pair){vsplat(x.real[at]), vsplat(x.imaginary[at])};
}

INLINE pair plus(pair a, pair b) { return (pair){a.real + b.real, a.imaginary + b.imaginary}; }
INLINE pair minus(pair a, pair b) { return (pair){a.real - b.real, a.imaginary - b.imaginary}; }
INLINE pair times_minus_i(pair a) { return (pair){a.imaginary, -a.real}; }

INLINE pair times(pair a, pair b) {
    return (pair){vfma(a.real, b.real, -(a.imaginary * b.imaginary)),
                  vfma(a.real, b.imaginary, a.imaginary * b.real)};
}

INLINE pair add_scaled(pair total, pair a, vec scale) {
    return (pair){vfma(a.real, scale, total.real), vfma(a.imaginary, scale, total.imaginary)};
}

// With the parts exchanged before and after, a transform is the inverse one, times the length.
INLINE planes exchanged(planes x) { return (planes){x.imaginary, x.real}; }

static int64_t radix_of(int64_t length) {
    if (length % 4 == 0) return 4;
    for (int64_t radix = 2; radix <= LARGEST_RADIX; radix++)
        if (length % radix == 0) return radix;
    return 0;
}

// The transform of `radix` values. `unit` holds the roots of unity of an odd radix.
INLINE void butterfly(int radix, const pair *x, pair *y, const pair *unit) {
    if (radix == 2) {
        y[0] = plus(x[0], x[1]), y[1] = minus(x[0], x[1]);
    } else if (radix == 4) {
        pair even = plus(x[0], x[2]), odd = plus(x[1], x[3]);
        pair gap = minus(x[0], x[2]), turned = times_minus_i(minus(x[1], x[3]));
        y[0] = plus(even, odd), y[2] = minus(even, odd);
        y[1] = plus(gap, turned), y[3] = minus(gap, turned);
    } else {
        y[0] = x[0];
        for (int j = 1; 2 * j < radix; j++) y[0] = plus(y[0], plus(x[j], x[radix - j]));
        for (int k = 1; 2 * k < radix; k++) {
            pair cosines = x[0], sines = {vsplat(0), vsplat(0)};
            for (int j = 1; 2 * j < radix; j++) {
                pair root = unit[j * k % radix];
                cosines = add_scaled(cosines, plus(x[j], x[radix - j]), root.real);
                sines = add_scaled(sines, minus(x[j], x[radix - j]), root.imaginary);
            }
            y[k] = minus(cosines, times_minus_i(sines));
            y[radix - k] = plus(cosines, times_minus_i(sines));
        }
    }
}

// Splits `done` transforms of `radix * rest` values each into `radix` times as many of `rest`.
INLINE void pass(int radix, int64_t rest, int64_t done, int64_t rows, planes from, planes to,
                 planes roots) {
    pair unit[LARGEST_RADIX], twiddles[LARGEST_RADIX], x[LARGEST_RADIX], y[LARGEST_RADIX];
    int64_t width = done * rows;
    for (int k = 0; k < radix; k++) unit[k] = spread(roots, k * rest * done);
    for (int64_t i = 0; i < rest; i++) {
        for (int k = 1; k < radix; k++) twiddles[k] = spread(roots, i * k * done);
        for (int64_t at = 0; at < width; at += LANES) {
            for (int j = 0; j < radix; j++)
                x[j] = load(from, (i + j * rest) * width + at, width - at);
            butterfly(radix, x, y, unit);
            for (int k = 0; k < radix; k++)
                store(to, (i * radix + k) * width + at, i && k ? times(y[k], twiddles[k]) : y[k],
                      width - at);
        }
    }
}

// Transforms `*x`. Each pass writes to `*spare`, after which the two change places.
static void all_passes(int64_t size, int64_t rows, planes *x, planes *spare, planes roots) {
    for (int64_t done = 1, radix; done < size; done *= radix) {
        radix = radix_of(size / done);
        int64_t rest = size / done / radix;
        switch (radix) {
        case 2:
            pass(2, rest, done, rows, *x, *spare, roots);
            break;
        case 3:
            pass(3, rest, done, rows, *x, *spare, roots);
            break;
        case 4:
            pass(4, rest, done, rows, *x, *spare, roots);
            break;
        case 5:
            pass(5, rest, done, rows, *x, *spare, roots);
            break;
        default:
            pass((int)radix, rest, done, rows, *x, *spare, roots);
        }
        planes result = *spare;
        *spare = *x, *x = result;
    }
}

// exp(-2 pi i k / size), as products in float64 of a coarse and a fine step.
static void fill_roots(int64_t size, planes roots) {
    double step = -2 * M_PI / (double)size, cosines[FINE_ROOTS], sines[FINE_ROOTS];
    for (int k = 0; k < lk_min(size, FINE_ROOTS); k++)
        cosines[k] = cos(step * k), sines[k] = sin(step * k);
    for (int64_t first = 0; first < size; first += FINE_ROOTS) {
        double cosine = cos(step * (double)first), sine = sin(step * (double)first);
        for (int k = 0; k < lk_min(size - first, FINE_ROOTS); k++) {
            roots.real[first + k] = (element)(cosine * cosines[k] - sine * sines[k]);
            roots.imaginary[first + k] = (element)(cosine * sines[k] + sine * cosines[k]);
        }
    }
}

// A line of padding keeps planes whose length is a power of two out of each other's cache sets.
static int64_t plane_bytes(int64_t count) {
    return lk_round_up(count * ELEMENT_BYTES, LINE) + LINE;
}

static planes planes_at(void *memory, int64_t count, int index) {
    char *first = (char *)memory + 2 * index * plane_bytes(count);
    return (planes){(element *)first, (element *)(first + plane_bytes(count))};
}

static void clear(planes x, int64_t begin, int64_t end) {
    fill_elements(x.real + begin, 0, end - begin);
    fill_elements(x.imaginary + begin, 0, end - begin);
}

// The chirp exp(-i pi k^2 / length), and the transform of its conjugate, divided by the size.
static void fill_chirp(const transform *p, planes roots, planes chirp, planes response,
                       planes spare) {
    planes x = response;
    clear(x, 0, p->size);
    for (int64_t k = 0; k < p->length; k++) {
        double angle = M_PI * (double)(k * k % (2 * p->length)) / (double)p->length;
        double cosine = cos(angle), sine = sin(angle);
        int64_t mirror = k ? p->size - k : 0;
        chirp.real[k] = (element)cosine, chirp.imaginary[k] = (element)-sine;
        x.real[k] = x.real[mirror] = (element)(cosine / (double)p->size);
        x.imaginary[k] = x.imaginary[mirror] = (element)(sine / (double)p->size);
    }
    all_passes(p->size, 1, &x, &spare, roots);
    copy_elements(response.real, x.real, p->size);
    copy_elements(response.imaginary, x.imaginary, p->size);
}

// Multiplies the first `count` values of each row by those of `factors`.
static void modulate(planes x, planes factors, int64_t count, int64_t rows) {
    if (rows == 1) {
        for (int64_t i = 0, left = count; left > 0; i += LANES, left -= LANES)
            store(x, i, times(load(x, i, left), load(factors, i, left)), left);
    } else {
        for (int64_t i = 0; i < count; i++)
            store(x, i * rows, times(load(x, i * rows, rows), spread(factors, i)), rows);
    }
}

static void prepare(transform *p, lk_needs *needs) {
    int64_t rough = p->length;
    while (rough > 1 && radix_of(rough)) rough /= radix_of(rough);
    for (p->size = rough == 1 ? p->length : 1; rough > 1 && p->size < 2 * p->length - 1;)
        p->size *= 2;
    p->tile = 4 * p->size * VECTOR_BYTES <= TILE_BYTES ? lk_min(LANES, p->rows) : 1;
    needs->scratch_bytes = 4 * plane_bytes(p->size * p->tile);
    needs->shared_bytes = (rough == 1 ? 2 : 6) * plane_bytes(p->size);
    double each = (double)p->size * (1 + 0.15 * log2((double)p->size)) * (rough == 1 ? 1 : 2);
    needs->nanoseconds = p->rows > p->tile ? (double)p->rows * each : 1;
}

static void into_tile(element *tile, const element *x, int64_t length, int64_t rows) {
    for (int64_t i = 0; i < length; i++)
        for (int64_t row = 0; row < rows; row++) tile[i * rows + row] = x[row * length + i];
}

static void out_of_tile(element *y, const element *tile, int64_t length, int64_t rows) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < length; i++) y[row * length + i] = tile[i * rows + row];
}

static void run(const transform *p, void *const *operands, lk_worker *worker) {
    bool convolves = p->size != p->length;
    planes roots = planes_at(worker->shared, p->size, 0), chirp = roots, response = roots;
    planes x = planes_at(worker->scratch, p->size * p->tile, 0);
    planes spare = planes_at(worker->scratch, p->size * p->tile, 1);
    if (convolves) {
        chirp = planes_at(worker->shared, p->size, 1);
        response = planes_at(worker->shared, p->size, 2);
    }
    if (worker->thread == 0) {
        fill_roots(p->size, roots);
        if (convolves) fill_chirp(p, roots, chirp, response, spare);
    }
    lk_barrier(worker);

    planes in = {operands[0], operands[1]};
    planes out = {operands[2 - p->is_real], operands[3 - p->is_real]};
    lk_range mine = lk_share(p->rows, p->tile, worker);
    for (int64_t row = mine.begin; row < mine.end; row += p->tile) {
        int64_t rows = lk_min(p->tile, mine.end - row);
        into_tile(x.real, in.real + row * p->length, p->length, rows);
        if (p->is_real)
            fill_elements(x.imaginary, 0, p->length * rows);
        else
            into_tile(x.imaginary, in.imaginary + row * p->length, p->length, rows);
        if (convolves) {
            modulate(x, chirp, p->length, rows);
            clear(x, p->length * rows, p->size * rows);
        }
        all_passes(p->size, rows, &x, &spare, roots);
        if (convolves) {
            modulate(x, response, p->size, rows);
            x = exchanged(x);
            all_passes(p->size, rows, &x, &spare, roots);
            x = exchanged(x);
            modulate(x, chirp, p->kept, rows);
        }
        out_of_tile(out.real + row * p->kept, x.real, p->kept, rows);
        out_of_tile(out.imaginary + row * p->kept, x.imaginary, p->kept, rows);
    }
}

LK_KERNEL(fft, transform, prepare, run);
