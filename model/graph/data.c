/* The memory of constants, which loading holds once, and no longer than it needs to. */
#include "core/error.h"
#include "model/graph/graph.h"

void convoy_release_data(struct graph *graph, struct value *value) {
    if (value->encoding) {
        convoy_release_data(graph, &value->encoding->integers);
    }
    if (value->home == HOME_FILE) {
        convoy_release_pages(value->data, value_bytes(value));
    } else if (value->home == HOME_OWN_BLOCK) {
        convoy_heap_free(&graph->heap, (void *)value->data, value_bytes(value));
        value->home = HOME_GRAPH;
        value->data = RELEASED_DATA;
    }
}

void convoy_move_data(struct graph *graph, struct value *value, void *room, enum home home) {
    memcpy(room, value->data, value_bytes(value));
    convoy_release_data(graph, value);
    value->data = room;
    value->home = home;
}

convoy_status convoy_widen_halves(struct heap *heap, const void *halves, struct value *value) {
    const size_t count = shape_count(&value->shape);
    float *floats = convoy_heap_allocate(heap, count, sizeof *floats);
    if (!floats) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, (const char *)halves + i * sizeof half, sizeof half);
        floats[i] = float_of_half(half);
    }
    value->data = floats;
    value->home = HOME_OWN_BLOCK;
    return CONVOY_OK;
}

convoy_status convoy_decode_data(struct graph *graph, struct value *value) {
    if (!value || value->data != ENCODED_DATA) {
        return CONVOY_OK;
    }
    const struct encoding *encoding = value->encoding;
    const size_t count = shape_count(&value->shape);
    const size_t run = encoding->count == 1
                           ? count
                           : dims_product(&value->shape, encoding->axis + 1, value->shape.rank);
    float *floats = convoy_heap_allocate(&graph->heap, count, sizeof *floats);
    if (!floats) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t first = 0; first < count; first += run) {
        const size_t position = first / run % encoding->count;
        for (size_t i = first; i < first + run; i++) {
            floats[i] = (float)encoded_steps(encoding, i, position) * encoding->scales[position];
        }
    }
    if (encoding->integers.home == HOME_FILE) {
        convoy_release_pages(encoding->integers.data, value_bytes(&encoding->integers));
    }
    value->data = floats;
    value->home = HOME_OWN_BLOCK;
    return CONVOY_OK;
}

convoy_status convoy_align_data(struct graph *graph, struct value *value) {
    TRY(convoy_decode_data(graph, value));
    if (!value || (uintptr_t)value->data % type_bytes(value->type) == 0 ||
        value->data == RELEASED_DATA || !value_bytes(value)) {
        return CONVOY_OK;
    }
    void *room = convoy_heap_allocate(&graph->heap, value_bytes(value), 1);
    if (!room) {
        return CONVOY_OUT_OF_MEMORY;
    }
    convoy_move_data(graph, value, room, HOME_OWN_BLOCK);
    return CONVOY_OK;
}

void convoy_share_data(struct value *value, struct value *source) {
    value->data = source->data;
    value->home = source->home;
    if (source->home == HOME_OWN_BLOCK) {
        /* The block changes owner if the source has no other use. Otherwise neither may free it. */
        source->home = HOME_GRAPH;
        value->home = source->readers == 1 && !source->needed_later ? HOME_OWN_BLOCK : HOME_GRAPH;
    }
}

const char convoy_released_data = 0, convoy_encoded_data = 0;
