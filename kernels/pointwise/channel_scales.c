#include "kernels/pointwise/channel_scales.h"

#include "kernels/pointwise/powers.h"

#include <math.h>

void convoy_add_tap_sizes(const float *weights, size_t step, size_t taps, float *sizes) {
    vec total = vec_zero();
    for (size_t tap = 0; tap < taps; tap++) {
        total += magnitude(vec_load(weights + tap * step));
    }
    const vec share = reciprocal(power_below(total));
    for (size_t tap = 0; tap < taps; tap++) {
        sizes[tap] += sum_across(magnitude(vec_load(weights + tap * step)) * share, 1)[0];
    }
}

void convoy_choose_input_factors(float *sizes, size_t taps, size_t out_channels) {
    const float usual = (float)out_channels / (float)taps;
    for (size_t tap = 0; tap < taps; tap++) {
        const float size = sizes[tap] / usual;
        sizes[tap] = size == 0 ? 0 : isfinite(size) ? power_below(vec_broadcast(size))[0] : 1;
    }
}

void convoy_scale_weights(float *weights, size_t step, size_t taps, const float *input_factors,
                          float *scales) {
    vec largest = vec_zero();
    for (size_t tap = 0; tap < taps; tap++) {
        const float undo = input_factors[tap] == 0 ? 0 : 1 / input_factors[tap];
        const vec weight = vec_load(weights + tap * step) * undo;
        largest = vec_max(largest, magnitude(weight));
        vec_store(weights + tap * step, weight);
    }
    const vec scale = power_below(largest) * (1 / SCALED_SIZE);
    for (size_t tap = 0; tap < taps; tap++) {
        vec_store(weights + tap * step, vec_load(weights + tap * step) * reciprocal(scale));
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        scales[lane] = largest[lane] == 0 ? 0 : scale[lane]; /* zeros give exactly the bias */
    }
}
