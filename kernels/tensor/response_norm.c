/* Local response normalisation. A task is one pixel, whose squares go into the scratch between
 * zeros, so that a window needs no test for the first and last channels. */
#include "kernels/simd/floats.h"
#include "kernels/tensor/functions.h"
#include "kernels/tensor/norms.h"

/* Nearly every model has the default exponent, for which two roots are much faster. */
ALWAYS_INLINE vec power(vec x, float exponent) {
    if (exponent == 0.75F) {
        const vec root = vec_sqrt(x);
        return root * vec_sqrt(root);
    }
    return vec_pow(x, vec_broadcast(exponent));
}

static size_t scratch_floats(const struct response_norm_params *p) {
    return p->before + p->channels + p->after + LANES;
}

void SIMD_NAME(convoy_response_norm)(const void *params, const struct operands *operands,
                                     size_t first, size_t end) {
    const struct response_norm_params p = *(const struct response_norm_params *)params;
    float *squares = operands->scratch;
    clear_floats(squares, scratch_floats(&p));
    for (size_t pixel = first; pixel < end; pixel++) {
        const float *from = (const float *)operands->inputs[0] + pixel * p.channels;
        float *to = (float *)operands->output + pixel * p.channels;
        for (size_t i = 0; i < p.channels; i += LANES) {
            const vec x = vec_load_up_to(from + i, p.channels - i);
            vec_store(squares + p.before + i, x * x);
        }
        for (size_t i = 0; i < p.channels; i += LANES) {
            vec sum = vec_zero();
            for (size_t tap = 0; tap <= p.before + p.after; tap++) {
                sum += vec_load(squares + i + tap);
            }
            const vec divisor = power(sum * p.scale + p.bias, p.exponent);
            vec_store_up_to(to + i, vec_load_up_to(from + i, p.channels - i) / divisor,
                            p.channels - i);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_response_norm_needs)(const void *params) {
    const struct response_norm_params *p = params;
    return (struct tensor_needs){.tasks = p->pixels,
                                 .scratch_bytes = scratch_floats(p) * sizeof(float),
                                 .cycles = (double)(p->pixels * p->channels) * FUNCTION_CYCLES};
}
