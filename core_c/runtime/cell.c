// Cells: copy-on-write storage for variables.
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

lk_cell *lk_cell_new(const void *contents, int64_t bytes) {
    void *buffer = lk_buffer_new(bytes);
    lk_cell *cell = buffer ? malloc(sizeof *cell) : NULL;
    if (!cell) {
        lk_buffer_release(buffer);
        lk_set_fault((lk_fault){.status = LK_OUT_OF_MEMORY, .node = -1, .value = bytes});
        return NULL;
    }
    if (contents)
        memcpy(buffer, contents, (size_t)bytes);
    else
        memset(buffer, 0, (size_t)bytes);
    atomic_init(&cell->lock, 0);
    cell->buffer = buffer;
    cell->bytes = bytes;
    return cell;
}

void lk_cell_free(lk_cell *cell) {
    lk_buffer_release(cell->buffer);
    free(cell);
}

void *lk_cell_read(lk_cell *cell) {
    lk_acquire(&cell->lock);
    void *buffer = cell->buffer;
    lk_buffer_retain(buffer);
    lk_unlock(&cell->lock);
    return buffer;
}

void lk_cell_replace(lk_cell *cell, void *buffer) {
    lk_buffer_retain(buffer);
    lk_acquire(&cell->lock);
    void *old = cell->buffer;
    cell->buffer = buffer;
    lk_unlock(&cell->lock);
    lk_buffer_release(old);
}

void *lk_cell_open(lk_cell *cell) {
    lk_acquire(&cell->lock);
    if (lk_buffer_is_shared(cell->buffer)) {
        void *copy = lk_buffer_new(cell->bytes);
        if (!copy) {
            lk_unlock(&cell->lock);
            return NULL;
        }
        memcpy(copy, cell->buffer, (size_t)cell->bytes);
        lk_buffer_release(cell->buffer);
        cell->buffer = copy;
    }
    return cell->buffer;
}

void lk_cell_close(lk_cell *cell) { lk_unlock(&cell->lock); }
