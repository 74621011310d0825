// Class labels, which may come in any dtype.
#ifndef LK_LABELS_H
#define LK_LABELS_H

#include "simd.h"

// In the order of layerkit.core.dtypes.ITEM_BYTES.
enum {
    LABEL_BOOL,
    LABEL_UINT8,
    LABEL_INT8,
    LABEL_INT16,
    LABEL_INT32,
    LABEL_INT64,
    LABEL_FLOAT32,
    LABEL_FLOAT64
};

#define NOT_WHOLE INT64_MIN

INLINE int64_t read_label(const void *labels, int64_t kind, int64_t i) {
    if (kind == LABEL_INT32) return ((const int32_t *)labels)[i];
    if (kind == LABEL_INT64) return ((const int64_t *)labels)[i];
    if (kind <= LABEL_UINT8) return ((const uint8_t *)labels)[i];
    if (kind == LABEL_INT8) return ((const int8_t *)labels)[i];
    if (kind == LABEL_INT16) return ((const int16_t *)labels)[i];
    double value =
        kind == LABEL_FLOAT32 ? (double)((const float *)labels)[i] : ((const double *)labels)[i];
    return fabs(value) < 9e18 && (double)(int64_t)value == value ? (int64_t)value : NOT_WHOLE;
}

// The label, or -1 if it is the ignored one or, after a fault, out of range.
INLINE int64_t checked_label(int64_t label, int64_t classes, bool ignores, int64_t ignored,
                             lk_worker *worker) {
    if (ignores && label == ignored) return -1;
    if (label >= 0 && label < classes) return label;
    lk_fail(worker, LK_OUT_OF_RANGE, label, classes);
    return -1;
}

#endif
