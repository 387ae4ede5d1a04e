#include "dispatch/check/original.h"

#include "core/error.h"
#include "core/shared.h"

#include <string.h>

/* Takes the next part of zeroed memory. `from` may be null. */
static void *append(char **room, const void *from, size_t bytes) {
    char *part = *room;
    *room += bytes;
    return from ? memcpy(part, from, bytes) : part;
}

convoy_status convoy_keep_original(convoy_conv *conv, const struct conv_parameters *parameters) {
    const struct conv_problem *problem = &conv->plan.whole;
    const size_t weight_bytes = weight_floats(&problem->shape) * given_weight_bytes(problem->type);
    const size_t channel_bytes = problem->shape.out_channels * sizeof(float); /* or int32 */
    struct conv_original *original =
        convoy_shared_allocate(sizeof *original + 4 * channel_bytes + TABLE_BYTES + weight_bytes);
    if (!original) {
        return FAIL_OUT_OF_MEMORY();
    }
    char *room = (char *)(original + 1);
    original->operands.bias = append(&room, parameters->bias, channel_bytes);
    original->operands.slopes = append(&room, parameters->slopes, channel_bytes);
    const struct conv_quantization *given = parameters->quantization;
    if (given) {
        const struct quantized_form *form = &problem->quantized;
        struct conv_quantization *kept = original->operands.quantization = &original->quantization;
        *kept = *given;
        kept->scales = append(&room, form->gives_sums ? NULL : given->scales, channel_bytes);
        kept->shifts = append(&room, form->has_shifts ? given->shifts : NULL, channel_bytes);
        kept->table = append(&room, form->has_table ? given->table : NULL, TABLE_BYTES);
    }
    original->operands.weights = append(&room, parameters->weights, weight_bytes);
    conv->original = original;
    return CONVOY_OK;
}
