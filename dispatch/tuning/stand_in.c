#include "dispatch/tuning/stand_in.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/typical_bytes.h"

#include <string.h>

enum {
    PATTERN_BYTES = 1021 * CACHE_LINE /* a prime count, so that rows and pixels differ */
};

convoy_status convoy_stand_in_reserve(struct stand_in *buffer, size_t bytes) {
    bytes = round_up(size_max(bytes, 1), CACHE_LINE);
    if (bytes <= buffer->bytes) {
        return CONVOY_OK;
    }
    convoy_release(buffer->data);
    *buffer = (struct stand_in){.data = convoy_allocate_aligned(bytes, 1)};
    if (!buffer->data) {
        return FAIL_OUT_OF_MEMORY();
    }
    buffer->bytes = bytes;
    const size_t pattern_bytes = size_min(bytes, PATTERN_BYTES);
    random_fill(&(uint64_t){0}, 1, (void *)buffer->data, pattern_bytes / sizeof(float));
    convoy_stand_in_repeat(buffer, pattern_bytes);
    return CONVOY_OK;
}

convoy_status convoy_stand_in_bytes(struct race_buffers *buffers, size_t count, uint8_t zero_point,
                                    bool is_signed) {
    struct stand_in *buffer = &buffers->bytes;
    if (count <= buffer->bytes && zero_point == buffers->zero_point &&
        is_signed == buffers->is_signed) {
        return CONVOY_OK;
    }
    TRY(convoy_stand_in_reserve(buffer, count));
    buffers->zero_point = zero_point;
    buffers->is_signed = is_signed;
    const size_t pattern_bytes = size_min(buffer->bytes, PATTERN_BYTES);
    uint64_t state = 0;
    for (size_t i = 0; i < pattern_bytes; i++) {
        ((uint8_t *)buffer->data)[i] = typical_byte(&state, zero_point) ^ (is_signed ? 0x80 : 0);
    }
    convoy_stand_in_repeat(buffer, pattern_bytes);
    return CONVOY_OK;
}

void convoy_stand_in_repeat(const struct stand_in *buffer, size_t bytes) {
    const size_t step = round_up(size_max(bytes, 1), CACHE_LINE);
    for (size_t start = step; start < buffer->bytes; start += step) {
        memcpy(buffer->data + start, buffer->data, size_min(step, buffer->bytes - start));
    }
}

void *convoy_stand_in_next(struct stand_in *buffer, size_t bytes) {
    const size_t start = buffer->next + bytes <= buffer->bytes ? buffer->next : 0;
    buffer->next = start + round_up(bytes, CACHE_LINE);
    return buffer->data + start;
}

void convoy_race_buffers_release(struct race_buffers *buffers) {
    convoy_release(buffers->weights.data);
    convoy_release(buffers->input.data);
    convoy_release(buffers->bytes.data);
    convoy_release(buffers->residual.data);
    convoy_release(buffers->scales.data);
    convoy_release(buffers->output.data);
    convoy_release(buffers->scratch.data);
    *buffers = (struct race_buffers){0};
}
