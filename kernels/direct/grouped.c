/* Layers whose groups are so narrow that a vector holds whole ones, with any filter. That takes in
 * the depthwise layers that the depthwise kernels refuse.
 *
 * The lanes are channels, of the input and the output alike. With g channels to a group a tap is
 * g FMAs: in the j-th, a shuffle first gives every lane the j-th input of its own group.
 *
 * A tile is a run of output pixels along a row. With a 3-wide filter at stride 1, each input vector
 * is shuffled once and used by every pixel whose window holds it. */
#include "kernels/define.h"
#include "kernels/padding.h"

enum {
    TILE_PIXELS = 8,
    MAX_SLIDING_TAPS = 3
};

struct grouped_plan {
    struct conv_problem problem;
    size_t group_channels;
    size_t vector_floats; /* packed for each vector of channels: the bias, then [row][j][tap] */
    int32_t shuffles[LANES][LANES]; /* for each j */
};

/* The constants that a tile's loops are specialised on. With no `taps`, any filter and stride. */
struct style {
    size_t taps;
    bool grouped;
};

struct tile {
    const float *input;     /* the start of the first input row that is not padding */
    size_t first_row, rows; /* of the filter, that are not over padding */
    size_t left;            /* the first input column, wrapped around if that is in the padding */
    size_t pixels;
    struct store store; /* at its first pixel */
};

/* Sizes that the loops read, copied out of the plan so that stores cannot seem to change them. */
struct layer {
    size_t channels, input_stride, width, row_step, group_channels;
    size_t taps, stride, dilation;
    const int32_t *shuffles;
};

/* A `whole` tile has all its pixels and lanes, and no padding to its left or right. */
ALWAYS_INLINE void slide_row(struct style style, bool whole, const struct layer *layer,
                             const float *row, size_t left, size_t lanes, const int32_t *shuffle,
                             const float *weights, vec sums[TILE_PIXELS]) {
    vec taps[MAX_SLIDING_TAPS];
    UNROLLED
    for (size_t tap = 0; tap < style.taps; tap++) {
        taps[tap] = vec_in_register(vec_load(weights + tap * LANES));
    }
    size_t at = left * layer->input_stride;
    UNROLLED
    for (size_t x = 0; x < TILE_PIXELS - 1 + style.taps; x++) {
        if (whole || left + x < layer->width) {
            vec value = whole ? vec_load(row + at) : vec_load_up_to(row + at, lanes);
            value = vec_in_register(style.grouped ? vec_shuffle(value, shuffle) : value);
            UNROLLED
            for (size_t tap = 0; tap < style.taps; tap++) {
                const size_t pixel = x - tap;
                if (x >= tap && pixel < TILE_PIXELS) {
                    sums[pixel] = vec_fma(value, taps[tap], sums[pixel]);
                }
            }
        }
        at = opaque_offset(at + layer->input_stride);
    }
}

ALWAYS_INLINE void gather_row(struct style style, bool whole, const struct layer *layer,
                              const float *row, size_t left, size_t lanes, const int32_t *shuffle,
                              const float *weights, vec sums[TILE_PIXELS]) {
    for (size_t tap = 0; tap < layer->taps; tap++) {
        const vec weight = vec_load(weights + tap * LANES);
        UNROLLED
        for (size_t pixel = 0; pixel < TILE_PIXELS; pixel++) {
            const size_t x = left + pixel * layer->stride + tap * layer->dilation;
            if (whole || x < layer->width) {
                const float *from = row + x * layer->input_stride;
                const vec value = whole ? vec_load(from) : vec_load_up_to(from, lanes);
                sums[pixel] = vec_fma(style.grouped ? vec_shuffle(value, shuffle) : value, weight,
                                      sums[pixel]);
            }
        }
    }
}

ALWAYS_INLINE void run_vector(struct style style, bool whole, const struct layer *layer,
                              const struct tile *tile, size_t channel, size_t lanes,
                              const float *weights) {
    const size_t group_channels = style.grouped ? layer->group_channels : 1;
    vec sums[TILE_PIXELS];
    UNROLLED
    for (size_t pixel = 0; pixel < TILE_PIXELS; pixel++) {
        sums[pixel] = vec_load(weights);
    }
    weights += (1 + tile->first_row * group_channels * layer->taps) * LANES;

    for (size_t y = 0; y < tile->rows; y++) {
        const float *row = tile->input + y * layer->row_step + channel;
        for (size_t j = 0; j < group_channels; j++, weights += layer->taps * LANES) {
            const int32_t *shuffle = layer->shuffles + j * LANES;
            if (style.taps) {
                slide_row(style, whole, layer, row, tile->left, lanes, shuffle, weights, sums);
            } else {
                gather_row(style, whole, layer, row, tile->left, lanes, shuffle, weights, sums);
            }
        }
    }

    size_t at = channel;
    UNROLLED
    for (size_t pixel = 0; pixel < TILE_PIXELS;
         pixel++, at = opaque_offset(at + tile->store.stride)) {
        if (whole || pixel < tile->pixels) {
            store_sum(&tile->store, at, lanes, false, sums[pixel]);
        }
    }
}

/* Channels are the inner loop, so that the input and the output are both walked in order. */
ALWAYS_INLINE void run_row(struct style style, const struct grouped_plan *plan, const float *packed,
                           struct tile tile) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    const struct layer layer = {
        .channels = shape->channels,
        .input_stride = plan->problem.input_stride,
        .width = shape->width,
        .row_step = shape->dilation_y * shape->width * plan->problem.input_stride,
        .group_channels = plan->group_channels,
        .taps = style.taps ? style.taps : shape->filter_width,
        .stride = style.taps ? 1 : shape->stride_x,
        .dilation = style.taps ? 1 : shape->dilation_x,
        .shuffles = (const int32_t *)plan->shuffles,
    };
    const size_t span = (TILE_PIXELS - 1) * layer.stride + (layer.taps - 1) * layer.dilation + 1;
    const size_t weight_step = plan->vector_floats;

    for (size_t left_over = plan->problem.out_width; left_over > 0; left_over -= tile.pixels) {
        tile.pixels = size_min(TILE_PIXELS, left_over);
        const bool whole = tile.pixels == TILE_PIXELS && tile.left < layer.width &&
                           tile.left + span <= layer.width;
        const float *weights = packed;
        size_t channel = 0;
        for (; channel + LANES <= layer.channels; channel += LANES, weights += weight_step) {
            if (whole) {
                run_vector(style, true, &layer, &tile, channel, LANES, weights);
            } else {
                run_vector(style, false, &layer, &tile, channel, LANES, weights);
            }
        }
        if (channel < layer.channels) {
            run_vector(style, false, &layer, &tile, channel, layer.channels % LANES, weights);
        }
        tile.left += TILE_PIXELS * layer.stride;
        tile.store = store_at(tile.store, tile.pixels, 0);
    }
}

#define ROW_FUNCTION(name, taps, grouped)                                                          \
    static void name(const struct grouped_plan *plan, const float *packed,                         \
                     const struct tile *tile) {                                                    \
        run_row((struct style){taps, grouped}, plan, packed, *tile);                               \
    }

ROW_FUNCTION(depthwise_any, 0, false)
ROW_FUNCTION(grouped_3, 3, true)
ROW_FUNCTION(grouped_any, 0, true)

typedef void row_fn(const struct grouped_plan *plan, const float *packed, const struct tile *tile);

static row_fn *choose_row_function(const struct grouped_plan *plan) {
    const convoy_conv_shape *shape = &plan->problem.shape;
    if (plan->group_channels == 1) {
        return depthwise_any;
    }
    return shape->filter_width == 3 && shape->stride_x * shape->dilation_x == 1 ? grouped_3
                                                                                : grouped_any;
}

/* A task is one output row of one image. */
static void run(const void *variant, const struct grouped_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &plan->problem.shape;
    row_fn *run_one_row = choose_row_function(plan);
    for (size_t task = first; task < end; task++) {
        struct tile tile = {
            .input = input_image(problem, operands, task / problem->out_height),
            .left = -shape->pad_left,
            .store = store_at(problem_store(problem, operands), task * problem->out_width, 0),
        };
        const size_t top = task % plan->problem.out_height * shape->stride_y - shape->pad_top;
        for (size_t row = 0; row < shape->filter_height; row++) {
            const size_t y = top + row * shape->dilation_y;
            if (y < shape->height && tile.rows++ == 0) {
                tile.first_row = row;
                tile.input += y * shape->width * problem->input_stride;
            }
        }
        run_one_row(plan, packed_part(operands, 0), &tile);
        activate_stored(&tile.store, 0,
                        pixel_run(&tile.store, problem->out_width, shape->channels));
    }
}

static size_t vector_floats(const struct conv_filter *filter) {
    return (1 + filter_depth(filter)) * LANES;
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return divide_up(filter->channels, LANES) * vector_floats(filter) * sizeof(float);
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const size_t group_channels = filter->channels / filter->groups;
    const float *weight = weights;
    for (size_t channel = 0; channel < filter->channels; channel++) {
        float *lane = (float *)packed + channel / LANES * vector_floats(filter) + channel % LANES;
        lane[0] = bias ? ((const float *)bias)[channel] : 0;
        for (size_t j = 0; j < group_channels; j++) {
            for (size_t row = 0; row < filter->height; row++) {
                for (size_t tap = 0; tap < filter->width; tap++) {
                    const size_t index = (row * group_channels + j) * filter->width + tap;
                    lane[(1 + index) * LANES] = *weight++;
                }
            }
        }
    }
}

static struct grouped_plan make_plan(const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    return (struct grouped_plan){
        .problem = *problem,
        .group_channels = filter.channels / filter.groups,
        .vector_floats = vector_floats(&filter),
    };
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *memory) {
    (void)self;
    (void)packed;
    struct grouped_plan *plan = memory;
    *plan = make_plan(problem);
    for (size_t j = 0; j < plan->group_channels; j++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            plan->shuffles[j][lane] = (int32_t)(lane - lane % plan->group_channels + j);
        }
    }
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const struct grouped_plan plan = make_plan(problem);
    const convoy_conv_shape *shape = &problem->shape;
    const size_t vectors = shape->batch * divide_up(shape->channels, LANES);
    const size_t columns = round_up(problem->out_width, TILE_PIXELS);
    const uint64_t fmas = vectors * plan.group_channels *
                          taps_inside(problem->out_height, shape->stride_y, shape->filter_height,
                                      shape->dilation_y, shape->pad_top, shape->height) *
                          taps_inside(columns, shape->stride_x, shape->filter_width,
                                      shape->dilation_x, shape->pad_left, shape->width);
    const bool slides = choose_row_function(&plan) == grouped_3;
    const double slowdown = (shape->channels < LANES ? 1.3 : 1) * (slides ? 1.5 : 2.2) *
                            (plan.group_channels > 1 && LANES == 4 ? 2 : 1);
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .tasks = shape->batch * problem->out_height,
        .operations = 2 * fmas * LANES,
        .cycles = (double)fmas * CYCLES_PER_FMA * slowdown +
                  2.0 * (double)(vectors * problem->out_height * columns),
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (shape->out_channels != shape->channels) {
        return "there must be as many output channels as input channels";
    }
    if (conv_depth(shape) > LONGEST_SUM) {
        return "rounding over so large a filter would pass the error bound";
    }
    return LANES % (shape->channels / shape->groups) ? "a vector must hold whole groups" : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

DEFINE_KERNEL(direct_grouped, NULL, .family = FAMILY_DIRECT, .error_bound = DIRECT_ERROR_BOUND,
              .exact = true);
