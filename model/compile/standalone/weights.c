#include "model/compile/standalone/weights.h"

#include "core/size.h"
#include "model/compile/text.h"

#include <math.h>

/* Integers that were packed among floats may look like NaNs, whose bits no literal keeps, or like
 * denormals, which a compiler may flush. */
static bool holds_only_floats(const struct constant *constant) {
    const float *values = constant->data;
    for (size_t i = 0; i < constant->bytes / sizeof(float); i++) {
        if (isnan(values[i]) || fpclassify(values[i]) == FP_SUBNORMAL) {
            return false;
        }
    }
    return true;
}

static void write_values(FILE *stream, const struct constant *constant) {
    const size_t bytes = type_bytes(constant->type), per_line = bytes == 1 ? 20 : 6;
    const bool is_signed = constant->type == CONVOY_INT8 || is_index_type(constant->type);
    fputc('{', stream);
    for (size_t i = 0; i < constant->bytes / bytes; i++) {
        const char *element = (const char *)constant->data + i * bytes;
        char text[NUMBER_TEXT_BYTES];
        fprintf(stream, "%s%s,", i % per_line ? " " : "\n    ",
                constant->type == CONVOY_FLOAT32
                    ? format_real(text, element, bytes)
                    : format_integer(text, read_integer(element, bytes, is_signed), true));
    }
    fputs("\n}", stream);
}

void write_weights(FILE *stream, const struct model_plan *plan, size_t alignment) {
    for (size_t i = 0; i < plan->constant_count; i++) {
        const struct constant *constant = &plan->constants[i];
        const bool typed = constant->bytes > 0 &&
                           constant->bytes % type_bytes(constant->type) == 0 &&
                           (constant->type != CONVOY_FLOAT32 || holds_only_floats(constant));
        fprintf(stream, "\nstatic const CONVOY_ALIGNED(%zu) %s constant_%zu[] = ", alignment,
                typed ? c_type(constant->type) : "uint32_t", i + 1);
        if (typed) {
            write_values(stream, constant);
        } else {
            write_words(stream, constant->data, constant->bytes);
        }
        fputs(";\n", stream);
    }
}
