// A right-hand matrix laid out once as panels, for kernels that multiply by it many times.
#ifndef LK_PACKED_H
#define LK_PACKED_H

#include "product.h"

typedef struct {
    element *panels; // each of `depth` rows of `width` elements
    int64_t depth, width;
} lk_packed;

static inline lk_packed packed_at(element *room, int64_t depth, int64_t columns) {
    return (lk_packed){room, depth,
                       columns > PANEL_COLUMNS ? PANEL_COLUMNS : lk_round_up(columns, LANES)};
}

static inline int64_t packed_size(int64_t depth, int64_t columns) {
    return lk_round_up(depth * lk_round_up(columns, PANEL_COLUMNS), 16);
}

static inline element *packed_element(const lk_packed *b, int64_t row, int64_t column) {
    return b->panels + (column / PANEL_COLUMNS * b->depth + row) * b->width +
           column % PANEL_COLUMNS;
}

static inline int64_t panel_end(int64_t column, int64_t end) {
    return lk_min(end, (column / PANEL_COLUMNS + 1) * PANEL_COLUMNS);
}

// Fills a block of `b` that starts on a whole vector, and pads its last vector with zeros. `from`
// points at the block's first element, and `step` leads from one stored row to the next.
static inline void pack(const lk_packed *b, lk_range rows, lk_range columns, const element *from,
                        int64_t step, bool transposed) {
    int64_t depth = rows.end - rows.begin, width = b->width;
    for (int64_t column = columns.begin, end; column < columns.end; column = end) {
        end = panel_end(column, columns.end);
        int64_t count = end - column, done = column - columns.begin;
        element *to = packed_element(b, rows.begin, column);
        if (transposed) {
            for (int64_t i = 0; count % LANES && i < depth; i++)
                vstore(to + i * width + count / LANES * LANES, vsplat(0));
            lk_transpose(to, width, from + done * step, step, count, depth);
            continue;
        }
        for (int64_t i = 0; i < depth; i++)
            for (int64_t j = 0; j < count; j += LANES)
                vstore(to + i * width + j, vload_up_to(from + i * step + done + j, count - j));
    }
}

// Runs `panel`, which has all but its `b`, against these columns of `b` from `first_row` down.
// They start on a whole vector, and go to the same columns of `panel.c`.
static inline void multiply_packed(lk_panel panel, const lk_packed *b, int64_t first_row,
                                   lk_range columns) {
    element *c = panel.c;
    panel.b_step = b->width;
    for (int64_t column = columns.begin; column < columns.end; column += panel.columns) {
        panel.columns = panel_end(column, columns.end) - column;
        panel.b = packed_element(b, first_row, column);
        panel.c = c + column;
        lk_multiply_panel(&panel);
    }
}

// Takes `count` elements off the front of a workspace.
static inline element *carve(element **room, int64_t count) {
    element *piece = *room;
    *room += count;
    return piece;
}

#endif
