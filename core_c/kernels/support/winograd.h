// Winograd's minimal filtering (Lavin and Gray, 2016). A tile of 4 x 4 results under 3 x 3 taps
// takes 36 products of transformed values, where the sums themselves take 144.
//
// Other windows and strides are cut into pieces of at most 3 x 3 taps, each over its own grid of
// source pixels. Vectors run along channels.
#ifndef LK_WINOGRAD_H
#define LK_WINOGRAD_H

#include "product.h"

enum { TILE = 4, TAPS = 3, POINTS = 6, POSITIONS = POINTS * POINTS };
// While the products run, the next weights are asked for: a share of one tap at each position.
enum { SHARES_OF_A_TAP = POSITIONS / (TAPS * TAPS) };

// These three are the table that layerkit/ops/nn/winograd.py makes. Pairs are (line, column).
typedef struct {
    int64_t origin[2];         // the source pixel at the corner of the first tile
    int64_t taps[TAPS * TAPS]; // their places in the whole window, or -1
    int64_t positions;         // a bit for each product that is not always zero
} lk_piece;

// The target pixels that lie whole steps from `origin`, and the pieces that add up to them.
typedef struct {
    int64_t origin[2], first_piece, pieces;
} lk_phase;

typedef struct {
    int64_t batch, source_channels, target_channels, taps;
    int64_t source[2], target[2], source_step[2], target_step[2];
    int64_t tiles[2]; // in one image and one phase
    int64_t phases, most_pieces;
    lk_phase table[]; // followed by the pieces
} lk_tiling;

static inline const lk_piece *lk_pieces_of(const lk_tiling *t, const lk_phase *phase) {
    return (const lk_piece *)(t->table + t->phases) + phase->first_piece;
}

static inline int64_t lk_tile_count(const lk_tiling *t) {
    return t->batch * t->tiles[0] * t->tiles[1];
}

// The offsets of a square of pixels: lines[i] + columns[j]. Those outside the image are negative.
typedef struct {
    int64_t lines[POINTS], columns[POINTS];
    bool is_inside;
} lk_square;

INLINE void lk_find_square(lk_square *square, const lk_tiling *t, int64_t tile,
                           const int64_t *origin, bool in_source) {
    const int64_t *size = in_source ? t->source : t->target;
    const int64_t *step = in_source ? t->source_step : t->target_step;
    int64_t channels = in_source ? t->source_channels : t->target_channels,
            row = tile / t->tiles[1];
    int64_t y = origin[0] + row % t->tiles[0] * TILE * step[0], top = row / t->tiles[0] * size[0];
    int64_t x = origin[1] + tile % t->tiles[1] * TILE * step[1];
    int count = in_source ? POINTS : TILE;
    int64_t outside = INT64_MIN / 2, least = 0;
    UNROLLED for (int i = 0; i < count; i++, y += step[0], x += step[1]) {
        square->lines[i] = y >= 0 && y < size[0] ? (top + y) * size[1] * channels : outside;
        square->columns[i] = x >= 0 && x < size[1] ? x * channels : outside;
        least |= square->lines[i] | square->columns[i];
    }
    square->is_inside = least >= 0;
}

// The points are 0, +-NEAR, +-FAR and infinity. These round several times less than 1 and 2 do.
#define NEAR ((element)0.625)
#define FAR ((element)1.5)
#define NEAR_2 (NEAR * NEAR)
#define FAR_2 (FAR * FAR)
// The reciprocals of the Lagrange denominators at 0, +-NEAR and +-FAR.
#define AT_ZERO (1 / (NEAR_2 * FAR_2))
#define AT_NEAR (1 / (2 * NEAR_2 * (NEAR_2 - FAR_2)))
#define AT_FAR (1 / (2 * FAR_2 * (FAR_2 - NEAR_2)))

INLINE vec plus(vec sum, element factor, vec x) { return vfma(vsplat(factor), x, sum); }

// B^T d: from 6 source values to the points.
INLINE void transform_source(vec *to, const vec *d) {
    vec near_even = plus(d[4], -FAR_2, d[2]), near_odd = plus(d[3], -FAR_2, d[1]);
    vec far_even = plus(d[4], -NEAR_2, d[2]), far_odd = plus(d[3], -NEAR_2, d[1]);
    to[0] = plus(plus(d[4], -NEAR_2 - FAR_2, d[2]), NEAR_2 * FAR_2, d[0]);
    to[1] = plus(near_even, NEAR, near_odd);
    to[2] = plus(near_even, -NEAR, near_odd);
    to[3] = plus(far_even, FAR, far_odd);
    to[4] = plus(far_even, -FAR, far_odd);
    to[5] = plus(plus(d[5], -NEAR_2 - FAR_2, d[3]), NEAR_2 * FAR_2, d[1]);
}

// G g: from 3 taps to the points.
INLINE void transform_taps(vec *to, const vec *g) {
    vec near = plus(g[0], NEAR_2, g[2]) * AT_NEAR, far = plus(g[0], FAR_2, g[2]) * AT_FAR;
    to[0] = g[0] * AT_ZERO;
    to[1] = plus(near, NEAR * AT_NEAR, g[1]);
    to[2] = plus(near, -NEAR * AT_NEAR, g[1]);
    to[3] = plus(far, FAR * AT_FAR, g[1]);
    to[4] = plus(far, -FAR * AT_FAR, g[1]);
    to[5] = g[2];
}

// A^T m: from the points to 4 results.
INLINE void recover_results(vec *to, const vec *m) {
    vec near_sum = m[1] + m[2], near_gap = m[1] - m[2], far_sum = m[3] + m[4],
        far_gap = m[3] - m[4];
    to[0] = m[0] + near_sum + far_sum;
    to[1] = plus(near_gap * NEAR, FAR, far_gap);
    to[2] = plus(near_sum * NEAR_2, FAR_2, far_sum);
    to[3] = plus(plus(m[5], NEAR_2 * NEAR, near_gap), FAR_2 * FAR, far_gap);
}

// A y: from the gradients of 4 results to the points.
INLINE void transform_gradient(vec *to, const vec *y) {
    vec near_even = plus(y[0], NEAR_2, y[2]), near_odd = plus(y[1], NEAR_2, y[3]);
    vec far_even = plus(y[0], FAR_2, y[2]), far_odd = plus(y[1], FAR_2, y[3]);
    to[0] = y[0];
    to[1] = plus(near_even, NEAR, near_odd);
    to[2] = plus(near_even, -NEAR, near_odd);
    to[3] = plus(far_even, FAR, far_odd);
    to[4] = plus(far_even, -FAR, far_odd);
    to[5] = y[3];
}

// G^T m: from the points to the gradients of 3 taps.
INLINE void recover_taps(vec *to, const vec *m) {
    vec near_sum = m[1] + m[2], near_gap = m[1] - m[2], far_sum = m[3] + m[4],
        far_gap = m[3] - m[4];
    to[0] = plus(plus(m[0] * AT_ZERO, AT_NEAR, near_sum), AT_FAR, far_sum);
    to[1] = plus(near_gap * (NEAR * AT_NEAR), FAR * AT_FAR, far_gap);
    to[2] = plus(plus(m[5], NEAR_2 * AT_NEAR, near_sum), FAR_2 * AT_FAR, far_sum);
}

// Applies a transform from `given` values to `made` along both axes of a square. `load` is an
// expression for the value at (i, j). `...` is run for each column j of the result, as `results`.
#define TRANSFORM_SQUARE(transform, given, made, load, ...)                                        \
    {                                                                                              \
        vec halfway_[given][made];                                                                 \
        UNROLLED for (int i = 0; i < (given); i++) {                                               \
            vec line_[given];                                                                      \
            UNROLLED for (int j = 0; j < (given); j++) line_[j] = load;                            \
            transform(halfway_[i], line_);                                                         \
        }                                                                                          \
        UNROLLED for (int j = 0; j < (made); j++) {                                                \
            vec column_[given], results[made];                                                     \
            UNROLLED for (int i = 0; i < (given); i++) column_[i] = halfway_[i][j];                \
            transform(results, column_);                                                           \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

// A matrix for each position: element (row, column) is at position * pitch + row * step + column.
// Positions count down the columns of a square.
typedef struct {
    element *values;
    int64_t pitch, step;
} lk_matrices;

// Stores a column of transformed values, and moves on to the next.
INLINE void store_points(element **to, int64_t pitch, const vec *results) {
    UNROLLED for (int i = 0; i < POINTS; i++) {
        vstore(*to, results[i]);
        *to += pitch;
        OPAQUE(*to);
    }
}

INLINE vec load_point(const element **from, int64_t pitch) {
    vec value = vload(*from);
    *from += pitch;
    OPAQUE(*from);
    return value;
}

// Fills a row of each matrix for each of these tiles, with these channels of a piece's source.
#define lk_transform_sources LK_PER_BUILD(lk_transform_sources)
void lk_transform_sources(const lk_matrices *to, const lk_tiling *t, const lk_piece *piece,
                          const element *source, lk_range tiles, lk_range channels);

#endif
