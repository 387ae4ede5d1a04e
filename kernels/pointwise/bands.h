/* The loop of a pointwise kernel that copies a band of pixels into scratch, and then multiplies the
 * copy by each panel of weights. A task is one panel of one band. Such kernels also share the
 * `refuses` and `extras` that DEFINE_KERNEL takes. */
#ifndef CONVOY_KERNELS_POINTWISE_BANDS_H
#define CONVOY_KERNELS_POINTWISE_BANDS_H

#include "kernels/gemm/upcoming.h"

struct bands {
    size_t pixels;  /* of all the output images */
    size_t stretch; /* no band crosses a multiple of this: one image's pixels, or all of them */
    size_t band_pixels, panels;
    size_t weights, packed_bytes; /* where the panels start and end in the packed weights */
};

struct band {
    size_t first, end; /* output pixels, counted through the whole batch */
    struct outlook outlook;
};

static inline const char *refuses(const struct conv_kernel *self,
                                  const struct conv_problem *problem) {
    enum {
        FEWEST_CHANNELS = 32
    };
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (shape->filter_height * shape->filter_width * shape->groups > 1 || has_padding(shape)) {
        return "the filter must be 1x1, in one group and without padding";
    }
    if (shape->channels < FEWEST_CHANNELS || shape->out_channels < FEWEST_CHANNELS) {
        return "it needs at least 32 input and 32 output channels";
    }
    return shape->channels > LONGEST_SUM / 2
               ? "rounding over so many input channels would pass the error bound"
               : NULL;
}

static inline unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE | EXTRA_PROLOGUE;
}

/* Cuts one image into even bands of about `most` pixels at most, in whole tiles. Threads share the
 * pixels, unless there is one band and its weights come from afar. */
static inline size_t even_band_pixels(const struct conv_problem *problem, const struct bands *bands,
                                      size_t most, size_t tile) {
    const size_t pixels = problem->out_height * problem->out_width;
    size_t count = divide_up(pixels, most);
    if (stays_near(problem, bands->packed_bytes) || count > 1 || bands->panels < problem->threads) {
        count = round_up(count, problem->threads);
    }
    return size_min(round_up(divide_up(pixels, count), tile), pixels);
}

static inline size_t band_tasks(const struct bands *bands) {
    return bands->pixels / bands->stretch * divide_up(bands->stretch, bands->band_pixels) *
           bands->panels;
}

/* The input pixel under an output pixel, both counted through the whole batch. */
static inline size_t input_pixel(const struct conv_problem *problem, size_t pixel) {
    const convoy_conv_shape *shape = &problem->shape;
    if (shape->stride_y * shape->stride_x == 1) {
        return pixel;
    }
    const size_t row = pixel / problem->out_width, image = row / problem->out_height;
    return (image * shape->height + row % problem->out_height * shape->stride_y) * shape->width +
           pixel % problem->out_width * shape->stride_x;
}

static inline const float *input_under(const struct conv_problem *problem,
                                       const struct operands *operands, size_t pixel) {
    return input_image(problem, operands, 0) + input_pixel(problem, pixel) * problem->input_stride;
}

/* One of the bands that a thread's tasks touch. */
static inline struct band band_at(const struct conv_problem *problem, const struct bands *bands,
                                  const struct operands *operands, size_t index, size_t first_task,
                                  size_t end_task) {
    const size_t per_stretch = divide_up(bands->stretch, bands->band_pixels);
    const size_t start = index / per_stretch * bands->stretch;
    const size_t first = start + index % per_stretch * bands->band_pixels;
    struct band band = {
        .first = first,
        .end = size_min(first + bands->band_pixels, start + bands->stretch),
        .outlook = {.problem = problem,
                    .weights = packed_part(operands, bands->weights),
                    .weight_bytes = bands->packed_bytes - bands->weights,
                    .panels = bands->panels,
                    .first_band = index * bands->panels <= first_task,
                    .last_band = (index + 1) * bands->panels >= end_task,
                    .next_weights = operands->inputs[CONV_NEXT_WEIGHTS]},
    };
    if (!band.outlook.last_band) {
        const size_t last = size_min(band.end + bands->band_pixels, bands->pixels) - 1;
        band.outlook.next_input = input_under(problem, operands, band.end);
        band.outlook.next_input_bytes = input_bytes_to_fetch(
            problem, input_pixel(problem, last) + 1 - input_pixel(problem, band.end));
    }
    return band;
}

/* What the kernel itself does. Each step is given the kernel's own plan. */
struct band_steps {
    const void *plan;
    void (*copy)(const void *plan, const struct operands *operands, const struct band *band);
    void (*multiply)(const void *plan, const struct operands *operands, const struct band *band,
                     size_t panel);
};

ALWAYS_INLINE void run_bands(const struct conv_problem *problem, const struct bands *bands,
                             struct band_steps steps, const struct operands *operands,
                             size_t first_task, size_t end_task) {
    for (size_t index = first_task / bands->panels, task = first_task; task < end_task; index++) {
        const struct band band = band_at(problem, bands, operands, index, first_task, end_task);
        steps.copy(steps.plan, operands, &band);
        for (; task < size_min(end_task, (index + 1) * bands->panels); task++) {
            steps.multiply(steps.plan, operands, &band, task - index * bands->panels);
        }
    }
}

#endif
