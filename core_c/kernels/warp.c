// Reads images at fractional places. A chunk of places is turned into pixels and weights in
// vectors, and then each place sums its pixels, all channels together.
// Dtypes: float32 float64
#include "support/pixels.h"
#include "support/vecmath.h"

enum { CONSTANT, NEAREST, WRAP, MIRROR, REFLECT }; // as FILL_MODES in ops/image/sampling.py

// Operands: the images, the rows and the columns of `points` places in each, the pixel that lies
// outside in CONSTANT mode, and the result.
LK_PARAMS(warp, int64_t batch, height, width, channels, points, order, fill_mode;);

static void prepare(warp *p, lk_needs *needs) {
    double corners = p->order ? 4 : 1;
    needs->nanoseconds = (double)(p->batch * p->points) * corners * (1 + 0.1 * (double)p->channels);
    needs->scratch_bytes = (p->channels + QUAD) * ELEMENT_BYTES;
}

// A row or column for each lane. `outside` is all ones where the fill takes its place.
typedef struct {
    vmask index, outside;
    vec weight;
} tap;

// What an axis's places are compared with, in every lane.
typedef struct {
    vmask last, period, turn; // places from the middle of a period on are `turn` - place
    vec inverse_period;
} axis;

INLINE vmask isplat(int64_t x) { return (vmask){0} + (lane_bits)x; }
INLINE vmask imin(vmask a, vmask b) { return b + ((a - b) & (vmask)(a < b)); }

INLINE axis axis_of(int64_t length, int64_t mode) {
    int64_t period = mode == WRAP ? length : lk_max(2 * length - 2 * (mode == MIRROR), 1);
    int64_t turn = mode == WRAP ? 2 * period : period - (mode == REFLECT);
    vec inverse = vsplat(1 / (element)period);
    return (axis){isplat(length - 1), isplat(period), isplat(turn), inverse};
}

// `place` is from 0 up to and including the period, if the mode has one.
INLINE tap tap_at(vmask place, vec weight, const axis *a, int64_t mode) {
    if (mode >= WRAP) {
        place &= (vmask)(place < a->period);
        return (tap){.index = imin(place, a->turn - place), .weight = weight};
    }
    vmask is_before = (vmask)(place < 0), outside = is_before | (vmask)(place > a->last);
    vmask index = imin(place & ~is_before, a->last);
    return (tap){index, mode == CONSTANT ? outside : (vmask){0}, weight};
}

INLINE void taps_at(tap *taps, int sides, vec given, const axis *a, int64_t mode) {
    vec place = sides == 1 ? vwith_sign(vabs(given) + (element)0.5, given) : given;
    place = vmin(vmax(place, vsplat(-0x1p29)), vsplat(0x1p29)); // which also replaces NaN
    vmask first = __builtin_convertvector(place, vmask);
    if (sides == 2) first += (vmask)(__builtin_convertvector(first, vec) > place);
    // `0 * given` keeps a place that is not finite from reading a real value.
    vec fraction = place - __builtin_convertvector(first, vec) + 0 * given;
    if (mode >= WRAP) { // the estimate of the quotient may be one off, either way
        first -= __builtin_convertvector(place * a->inverse_period, vmask) * a->period;
        first += a->period & (vmask)(first < 0);
        first -= a->period & (vmask)(first >= a->period);
        first &= (vmask)(first >= 0) & (vmask)(first < a->period); // or more, when very far away
    }
    taps[0] = tap_at(first, sides == 1 ? vsplat(1) : 1 - fraction, a, mode);
    if (sides == 2) taps[1] = tap_at(first + 1, fraction, a, mode);
}

enum { CHUNK = 128 };

// For a chunk of places: where each corner's pixel starts in the image, or -1 for the fill.
typedef struct {
    lane_bits offsets[4][CHUNK];
    element weights[4][CHUNK];
} corners;

// Gives the largest offset. `sides` is the number of taps on each axis.
INLINE lane_bits find_corners(const warp *p, int sides, corners *found, const element *rows,
                              const element *columns, int64_t count) {
    lane_bits channels = (lane_bits)p->channels, row_length = (lane_bits)p->width * channels;
    vmask largest = {0};
    axis tall = axis_of(p->height, p->fill_mode), wide = axis_of(p->width, p->fill_mode);
    for (int64_t i = 0; i < count; i += LANES) {
        tap down[2], across[2];
        taps_at(down, sides, vload_up_to(rows + i, count - i), &tall, p->fill_mode);
        taps_at(across, sides, vload_up_to(columns + i, count - i), &wide, p->fill_mode);
        UNROLLED for (int k = 0; k < sides * sides; k++) {
            tap y = down[k / sides], x = across[k % sides];
            vmask offset = (y.index * row_length + x.index * channels) | y.outside | x.outside;
            largest = -imin(-largest, -offset);
            memcpy(found->offsets[k] + i, &offset, sizeof offset);
            vstore(found->weights[k] + i, y.weight * x.weight);
        }
    }
    lane_bits most = 0;
    for (int i = 0; i < LANES; i++) most = largest[i] > most ? largest[i] : most;
    return most;
}

#define CORNER(k) (found->offsets[k][i] < 0 ? fill : image + found->offsets[k][i])

// The first `quads` pixels are read and written whole, and the others to their last channel.
INLINE void sum_corners(int sides, element *out, const corners *found, const element *image,
                        const element *fill, int64_t channels, int64_t quads, int64_t count) {
    int64_t i = 0;
    for (; i < quads; i++, out += channels) {
        quad sum = found->weights[0][i] * QUAD_AT(CORNER(0));
        UNROLLED for (int k = 1; k < sides * sides; k++) {
            sum += found->weights[k][i] * QUAD_AT(CORNER(k));
        }
        STORE_QUAD(out, sum);
    }
    for (; i < count; i++, out += channels) {
        for (int64_t c = 0, n = channels; n > 0; c += LANES, n -= LANES) {
            vec sum = found->weights[0][i] * vload_up_to(CORNER(0) + c, n);
            UNROLLED for (int k = 1; k < sides * sides; k++) {
                sum += found->weights[k][i] * vload_up_to(CORNER(k) + c, n);
            }
            vstore_up_to(out + c, sum, n);
        }
    }
}

// The places `mine` of one image, counted over the whole batch.
INLINE void sample_image(const warp *p, int sides, void *const *operands, const element *fill,
                         lk_range mine) {
    int64_t channels = p->channels, values = p->height * p->width * channels;
    int64_t number = mine.begin / p->points;
    const element *image = (const element *)operands[0] + number * values;
    const element *rows = operands[1], *columns = operands[2];
    element *out = operands[4];
    for (int64_t at = mine.begin; at < mine.end; at += CHUNK) {
        corners found;
        int64_t count = lk_min(mine.end - at, CHUNK);
        lane_bits largest = find_corners(p, sides, &found, rows + at, columns + at, count);
        bool is_readable = largest + QUAD <= (p->batch - number) * values;
        int64_t quads = is_readable ? lk_min(whole_quads(mine.end - at, channels), count) : 0;
        sum_corners(sides, out + at * channels, &found, image, fill, channels, quads, count);
    }
}

static void run(const warp *params, void *const *operands, lk_worker *worker) {
    const warp p = *params;
    element *fill = worker->scratch;
    copy_elements(fill, operands[3], p.channels);
    fill_elements(fill + p.channels, 0, QUAD);
    lk_range mine = lk_share(p.batch * p.points, CHUNK, worker);
    for (int64_t at = mine.begin, end; at < mine.end; at = end) {
        end = lk_min((at / p.points + 1) * p.points, mine.end);
        if (p.order)
            sample_image(&p, 2, operands, fill, (lk_range){at, end});
        else
            sample_image(&p, 1, operands, fill, (lk_range){at, end});
    }
}

LK_KERNEL(sample_pixels, warp, prepare, run);
