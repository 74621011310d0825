// Moves runs of elements of any dtype. Include it only where `element` is a byte.
#ifndef LK_MOVE_H
#define LK_MOVE_H

#include "simd.h"

#define MOVE_LOOP(type)                                                                            \
    if (from_step == 0 && to_step == 1) {                                                          \
        type value = *(const type *)from;                                                          \
        for (int64_t i = 0; i < count; i++) ((type *)to)[i] = value;                               \
    } else {                                                                                       \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)to)[i * to_step] = ((const type *)from)[i * from_step];                       \
    }

INLINE void move_bytes(char *to, const char *from, int64_t bytes) {
    if (bytes == 4) {
        memcpy(to, from, 4);
    } else if (bytes < VECTOR_BYTES || bytes > 512) {
        memcpy(to, from, (size_t)bytes);
    } else { // the last vector may overlap the one before it
        for (int64_t i = 0; i < bytes - VECTOR_BYTES; i += VECTOR_BYTES)
            memcpy(to + i, from + i, VECTOR_BYTES);
        memcpy(to + bytes - VECTOR_BYTES, from + bytes - VECTOR_BYTES, VECTOR_BYTES);
    }
}

// Steps are in elements, and count > 0.
INLINE void move_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     int64_t item_bytes) {
    if (to_step == 1 && from_step == 1) {
        move_bytes(to, from, count * item_bytes);
    } else if (item_bytes == 4) {
        MOVE_LOOP(uint32_t)
    } else if (item_bytes == 8) {
        MOVE_LOOP(uint64_t)
    } else if (item_bytes == 2) {
        MOVE_LOOP(uint16_t)
    } else {
        MOVE_LOOP(uint8_t)
    }
}

#endif
