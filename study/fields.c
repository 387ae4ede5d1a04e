#include "convoy/study.h"
#include "core/size.h"

#define FIELD(name, type)                                                                          \
    { #name, CONVOY_FIELD_##type, offsetof(convoy_study_row, name) }
#define SHAPE_FIELD(name)                                                                          \
    { #name, CONVOY_FIELD_COUNT, offsetof(convoy_study_row, numbers.name) }

/* These are the CSV's columns, so a new one goes at the end. */
static const convoy_study_field fields[] = {
    FIELD(layer, TEXT),          FIELD(shape, TEXT),         FIELD(kernel, TEXT),
    FIELD(family, TEXT),         FIELD(isa, TEXT),           FIELD(median_us, NUMBER),
    FIELD(baseline, TEXT),       FIELD(ratio, NUMBER),       FIELD(ratio_low, NUMBER),
    FIELD(ratio_high, NUMBER),   FIELD(rounds, COUNT),       FIELD(gflops, NUMBER),
    FIELD(peak_share, NUMBER),   FIELD(peak_gflops, NUMBER), FIELD(executed, NUMBER),
    FIELD(error, NUMBER),        FIELD(packed_bytes, COUNT), FIELD(scratch_bytes, COUNT),
    FIELD(pack_us, NUMBER),      FIELD(cycles, NUMBER),      FIELD(instructions, NUMBER),
    FIELD(cache_misses, NUMBER), FIELD(failure, TEXT),       FIELD(detail, TEXT),
    FIELD(same_as, TEXT),        FIELD(layer_index, COUNT),  SHAPE_FIELD(batch),
    SHAPE_FIELD(channels),       SHAPE_FIELD(height),        SHAPE_FIELD(width),
    SHAPE_FIELD(out_channels),   SHAPE_FIELD(filter_height), SHAPE_FIELD(filter_width),
    SHAPE_FIELD(stride_y),       SHAPE_FIELD(stride_x),      SHAPE_FIELD(pad_top),
    SHAPE_FIELD(pad_left),       SHAPE_FIELD(pad_bottom),    SHAPE_FIELD(pad_right),
    SHAPE_FIELD(dilation_y),     SHAPE_FIELD(dilation_x),    SHAPE_FIELD(groups),
    FIELD(fusion, TEXT),         FIELD(threads, COUNT),      FIELD(cold, TEXT),
};

const convoy_study_field *convoy_study_field_at(size_t index) {
    return index < COUNT_OF(fields) ? &fields[index] : NULL;
}
