#include "dispatch/check/byte_data.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/typical_bytes.h"

#include <math.h>

#define OUTPUT_SPREAD 50.0F /* in steps, so that few outputs saturate */

enum {
    TIE_TAPS = 12 /* about so many weights of each filter are not zero */
};

/* A quantisation, in one block with what it points to. */
struct stored_quantization {
    struct conv_quantization quantization;
    uint8_t table[TABLE_BYTES];
    float floats[]; /* the scales, and then the shifts */
};

struct draw {
    const struct conv_problem *problem;
    enum byte_data kind;
    uint64_t seed, state;
    int least_weight, most_weight;
    int input_zero_point;
};

static int between(struct draw *draw, int least, int most) {
    return least + (int)random_between(&draw->state, 0, (size_t)(most - least));
}

static bool one_in(struct draw *draw, int count) {
    return between(draw, 1, count) == 1;
}

static float real_between(struct draw *draw, float least, float most) {
    return least + (most - least) * (float)between(draw, 0, 1 << 23) * 0x1p-23F;
}

static bool is_extreme(const struct draw *draw) {
    return draw->kind == BYTES_FLAT || draw->kind == BYTES_PATTERNED;
}

static bool is_plain(const struct draw *draw) {
    return draw->kind == BYTES_RANDOM && draw->seed == 0;
}

static bool has_typical_inputs(const struct draw *draw) {
    return draw->kind == BYTES_RANDOM && draw->seed % 3 == 0;
}

static int draw_zero_point(struct draw *draw) {
    static const uint8_t special[] = {0, 255, 127, 128};
    return is_plain(draw)    ? 0
           : one_in(draw, 3) ? special[between(draw, 0, 3)]
                             : between(draw, 0, 255);
}

/* Winograd's input transforms add pixels with the signs + + - - + +, from some start, along each
 * axis. Pairs of channels take the starts in turn, and then a random pattern. */
static bool is_high_input(struct draw *draw, size_t index) {
    const convoy_conv_shape *shape = &draw->problem->shape;
    const size_t pixels = shape->height * shape->width;
    const bool nchw = draw->problem->input_layout == CONVOY_NCHW;
    const size_t pixel = (nchw ? index : index / shape->channels) % pixels;
    const size_t channel = (nchw ? index / pixels : index) % shape->channels;
    const size_t y = pixel / shape->width / shape->stride_y / shape->dilation_y;
    const size_t x = pixel % shape->width / shape->stride_x / shape->dilation_x;
    const uint64_t pattern = (channel / 2 + draw->seed) % 9;
    return pattern == 8 ? one_in(draw, 2) : (x + pattern) / 2 % 2 == (y + pattern / 4) / 2 % 2;
}

static int draw_input(struct draw *draw, size_t index) {
    if (draw->kind == BYTES_PATTERNED) {
        return is_high_input(draw, index) ? 255 : 0;
    }
    if (draw->kind == BYTES_TIES) {
        const int value = draw->input_zero_point + between(draw, -5, 5);
        return value < 0 ? 0 : value > 255 ? 255 : value;
    }
    if (has_typical_inputs(draw)) {
        return typical_byte(&draw->state, (uint8_t)draw->input_zero_point);
    }
    return draw->kind == BYTES_FLAT ? 255 - draw->input_zero_point
                                    : (int)(random_bits(&draw->state) % 256);
}

static bool is_high_weight(struct draw *draw, size_t channel, size_t index) {
    const convoy_conv_shape *shape = &draw->problem->shape;
    const size_t x = index % shape->filter_width;
    const size_t y = index / shape->filter_width % shape->filter_height;
    const uint64_t pattern = channel + draw->seed;
    const bool flipped = pattern % 2;
    switch (pattern / 2 % 5) {
    case 0:
        return flipped;
    case 1:
        return (x + y) % 2 == flipped;
    case 2:
        return x % 2 == flipped;
    case 3:
        return y % 2 == flipped;
    default:
        return one_in(draw, 2);
    }
}

static int draw_weight(struct draw *draw, size_t channel, size_t index) {
    if (is_extreme(draw)) {
        return is_high_weight(draw, channel, index) ? draw->most_weight : draw->least_weight;
    }
    if (draw->kind == BYTES_TIES) {
        const bool kept = random_bits(&draw->state) % conv_depth(&draw->problem->shape) < TIE_TAPS;
        return kept ? between(draw, -3, 3) : 0;
    }
    return between(draw, draw->least_weight, draw->most_weight);
}

/* About how large the sums are, without their bias. */
static float usual_sum(const struct draw *draw) {
    const float depth = (float)conv_depth(&draw->problem->shape);
    if (is_extreme(draw)) {
        return fminf(depth * 128 * (float)draw->most_weight, 0x1p30F);
    }
    const float input = has_typical_inputs(draw) && !is_centred((uint8_t)draw->input_zero_point)
                            ? 42
                            : hypotf(74, 127.5F - (float)draw->input_zero_point);
    return draw->kind == BYTES_TIES ? 20 : sqrtf(depth) * input * 0.58F * (float)draw->most_weight;
}

/* Some are exact. With the others, a result depends on which roundings a kernel makes. */
static float draw_tying_scale(struct draw *draw) {
    static const float scales[] = {0.5F, 0.5F, 0.25F, 1.5F, 2.5F, 0.1F, 0.3F, 0.7F, 1.0F / 6};
    return scales[random_between(&draw->state, 0, COUNT_OF(scales) - 1)];
}

static void draw_channel(struct draw *draw, int32_t *bias, float *scale, float *shift) {
    const float sum = usual_sum(draw);
    *bias = (int32_t)real_between(draw, -sum / 2, sum / 2);
    *scale = real_between(draw, 0.5F, 1.5F) * OUTPUT_SPREAD / sum;
    *shift = real_between(draw, -30, 30);
    if (draw->kind == BYTES_TIES) {
        *scale = draw_tying_scale(draw);
        *shift = (float)between(draw, -40, 40) / 4;
    } else if (is_extreme(draw) && one_in(draw, 4)) {
        *bias = one_in(draw, 2) ? INT32_MAX - between(draw, 0, 1) : INT32_MIN;
        *scale = real_between(draw, 0.5F, 1.5F) * OUTPUT_SPREAD * 0x1p-31F;
    } else if (!is_plain(draw) && one_in(draw, 8)) {
        *scale = ldexpf(real_between(draw, 1, 2),
                        one_in(draw, 4) ? between(draw, -140, 126) : between(draw, -24, 8));
    }
}

/* A limit may lie on either side of the zero point, as a Clip's can. */
static struct byte_range draw_range(struct draw *draw) {
    const int zero_point = draw_zero_point(draw);
    int min = 0, max = 255;
    if (!is_plain(draw) && one_in(draw, 3)) {
        min = one_in(draw, 2) && zero_point < 200 ? zero_point : between(draw, 0, 128);
        max = one_in(draw, 2) ? 255 : between(draw, (min + 255) / 2, 255);
    }
    return (struct byte_range){(uint8_t)zero_point, (uint8_t)min, (uint8_t)max};
}

static float draw_second_scale(struct draw *draw) {
    return draw->kind == BYTES_TIES ? draw_tying_scale(draw) : real_between(draw, 0.2F, 1.2F);
}

static void draw_quantization(struct draw *draw, int32_t *bias,
                              struct stored_quantization *stored) {
    const size_t channels = draw->problem->shape.out_channels;
    stored->quantization = (struct conv_quantization){.form = draw->problem->quantized,
                                                      .scales = stored->floats,
                                                      .shifts = stored->floats + channels,
                                                      .table = stored->table};
    struct requantization *numbers = &stored->quantization.numbers;
    numbers->input_zero_point = (uint8_t)draw->input_zero_point;
    numbers->residual_zero_point = (uint8_t)draw_zero_point(draw);
    numbers->first = draw_range(draw);
    numbers->second = draw_range(draw);
    numbers->rescale = draw_second_scale(draw);
    numbers->residual_scale = draw_second_scale(draw);
    for (size_t i = 0; i < channels; i++) {
        draw_channel(draw, bias ? &bias[i] : &(int32_t){0}, &stored->floats[i],
                     &stored->floats[channels + i]);
    }
    for (int i = 0; i < TABLE_BYTES; i++) { /* a shuffle, so that it hides no wrong byte */
        const int other = between(draw, 0, i);
        stored->table[i] = stored->table[other];
        stored->table[other] = (uint8_t)i;
    }
}

static void draw_tensors(struct draw *draw, const struct conv_operands *operands) {
    const struct conv_problem *problem = draw->problem;
    uint8_t *input = operands->input, *residual = operands->residual;
    const int flip = problem->quantized.signed_input ? 0x80 : 0;
    for (size_t i = 0; i < batch_input_floats(problem); i++) {
        input[i] = (uint8_t)(draw_input(draw, i) ^ flip);
    }
    for (size_t i = 0; residual && i < batch_output_floats(problem); i++) {
        residual[i] = (uint8_t)random_bits(&draw->state);
    }
    int16_t *weight = operands->weights;
    const size_t depth = conv_depth(&problem->shape);
    for (size_t channel = 0; channel < problem->shape.out_channels; channel++) {
        for (size_t i = 0; i < depth; i++) {
            *weight++ = (int16_t)draw_weight(draw, channel, i);
        }
    }
    if (draw->kind == BYTES_RANDOM) { /* so that even a few weights are as wide as the form says */
        weight[-1] = (int16_t)draw->least_weight;
    }
}

convoy_status convoy_draw_bytes(const struct conv_problem *problem, enum byte_data kind,
                                uint64_t seed, struct conv_operands *operands) {
    const size_t channels = problem->shape.out_channels;
    const bool has_bias = seed % 7 != 6, has_residual = problem->epilogue.residual;
    struct stored_quantization *stored =
        convoy_allocate(1, sizeof *stored + 2 * channels * sizeof(float));
    *operands = (struct conv_operands){
        .input = convoy_allocate_aligned(batch_input_floats(problem), 1),
        .weights = convoy_allocate(weight_floats(&problem->shape), sizeof(int16_t)),
        .bias = has_bias ? convoy_allocate(channels, sizeof(int32_t)) : NULL,
        .residual = has_residual ? convoy_allocate_aligned(batch_output_floats(problem), 1) : NULL,
        .quantization = stored ? &stored->quantization : NULL};
    if (!stored || !operands->input || !operands->weights || (has_bias && !operands->bias) ||
        (has_residual && !operands->residual)) {
        return FAIL_OUT_OF_MEMORY();
    }
    const bool wide = problem->quantized.wide_weights;
    struct draw draw = {.problem = problem,
                        .kind = kind,
                        .seed = seed,
                        .state = ~seed * BYTE_DATA_KINDS + kind,
                        .least_weight = wide ? -255 : INT8_MIN,
                        .most_weight = wide ? 255 : INT8_MAX};
    draw.input_zero_point = is_extreme(&draw) ? 255 * (int)((seed + (kind == BYTES_PATTERNED)) % 2)
                                              : draw_zero_point(&draw);
    draw_quantization(&draw, operands->bias, stored);
    draw_tensors(&draw, operands);
    return CONVOY_OK;
}
