/* Resize and its forerunner Upsample, one axis at a time through tables made while planning. */
#include "model/ops/op.h"

enum mode {
    NEAREST,
    LINEAR,
    CUBIC
};

enum mapping {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL
};

enum rounding {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP
};

enum aspect {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER
};

struct settings {
    int mode, mapping, rounding, aspect; /* -1 for a name that isn't listed */
    bool legacy;                         /* Upsample, or Resize at opset 10 */
    bool antialias, exclude_outside;
    float cubic_a;
};

static struct settings settings_of(const struct node *node) {
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const mappings[] = {"half_pixel",
                                           "half_pixel_symmetric",
                                           "pytorch_half_pixel",
                                           "align_corners",
                                           "asymmetric",
                                           "tf_half_pixel_for_nn",
                                           NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const char *const aspects[] = {"stretch", "not_larger", "not_smaller", NULL};
    const bool legacy = node->opset < 11 || is_op(node, "Upsample");
    return (struct settings){
        .mode = convoy_choice_attribute(node, "mode", modes),
        .mapping = legacy
                       ? ASYMMETRIC
                       : convoy_choice_attribute(node, "coordinate_transformation_mode", mappings),
        .rounding = convoy_choice_attribute(node, "nearest_mode", roundings),
        .aspect = convoy_choice_attribute(node, "keep_aspect_ratio_policy", aspects),
        .legacy = legacy,
        .antialias = convoy_int_attribute(node, "antialias", 0) != 0,
        .exclude_outside = convoy_int_attribute(node, "exclude_outside", 0) != 0,
        .cubic_a = convoy_float_attribute(node, "cubic_coeff_a", -0.75f),
    };
}

static const char *refuses(const struct node *node) {
    const struct settings settings = settings_of(node);
    if (settings.mapping < 0) {
        return "its coordinate_transformation_mode is not supported";
    }
    return settings.mode < 0 || settings.rounding < 0 || settings.aspect < 0
               ? "its mode, nearest_mode or keep_aspect_ratio_policy is unknown"
               : NULL;
}

/* The region of interest is for tf_crop_and_resize alone. */
static unsigned ignores(const struct node *node) {
    return node->opset < 11 ? 0 : OPERAND(1);
}

/* Given sizes make a scale an exact fraction. */
struct ratio {
    int64_t to, from; /* zero where the model gives a scale */
};

struct resizing {
    struct settings settings;
    struct shape shape;
    float scales[MAX_RANK];
    struct ratio ratios[MAX_RANK];
};

static convoy_status scale_axis(struct resizing *resizing, size_t axis, float scale) {
    const float exact = scale * (float)resizing->shape.dims[axis];
    if (!(scale > 0 && exact <= (float)MAX_TENSOR_BYTES)) {
        return FAIL(CONVOY_INVALID, "a scale of %g is out of range", scale);
    }
    if (scale == 1) {
        return CONVOY_OK;
    }
    /* Here ONNX's own tests and its runtimes give different answers, so any would be wrong. */
    if (resizing->settings.mapping == ALIGN_CORNERS && exact != floorf(exact)) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "align_corners is ambiguous when a scale gives a fractional size (%g); export "
                    "it with sizes",
                    exact);
    }
    resizing->scales[axis] = scale;
    resizing->shape.dims[axis] = (size_t)exact;
    return CONVOY_OK;
}

static convoy_status apply_sizes(struct resizing *resizing, const struct axes *axes,
                                 struct ints sizes) {
    const int aspect = resizing->settings.aspect;
    struct ratio common = {0};
    for (size_t i = 0; i < axes->count; i++) {
        const size_t axis = axes->at[i];
        const struct ratio ratio = {int_at(sizes, i), (int64_t)resizing->shape.dims[axis]};
        if (ratio.to < 0 || ratio.to > INT32_MAX || (ratio.to && !ratio.from)) {
            return FAIL(CONVOY_INVALID, "axis %zu cannot go from %" PRId64 " to %" PRId64, axis,
                        ratio.from, ratio.to);
        }
        resizing->ratios[axis] = ratio;
        if (!common.from ||
            (ratio.to * common.from < common.to * ratio.from) == (aspect == NOT_LARGER)) {
            common = ratio;
        }
    }
    for (size_t i = 0; i < axes->count; i++) {
        const size_t axis = axes->at[i];
        const struct ratio ratio = aspect == STRETCH ? resizing->ratios[axis] : common;
        if (ratio.from) {
            size_t *dim = &resizing->shape.dims[axis];
            *dim = (size_t)((2 * ratio.to * (int64_t)*dim + ratio.from) / (2 * ratio.from));
            resizing->ratios[axis] = ratio;
            resizing->scales[axis] = (float)ratio.to / (float)ratio.from;
        }
    }
    return CONVOY_OK;
}

static convoy_status describe(const struct node *node, struct resizing *resizing) {
    *resizing = (struct resizing){.settings = settings_of(node), .shape = node->inputs[0]->shape};
    for (size_t axis = 0; axis < MAX_RANK; axis++) {
        resizing->scales[axis] = 1;
    }
    struct axes axes;
    struct ints sizes;
    TRY(convoy_resolve_axes(convoy_ints_attribute(node, "axes"), resizing->shape.rank, &axes));
    TRY(convoy_read_ints(node, "sizes", 3, &sizes));
    const ConvoyOnnx__Attribute *listed = convoy_attribute(node, "scales");
    const struct value *given = operand(node, resizing->settings.legacy ? 1 : 2);
    const float *scales = NULL;
    size_t scale_count = 0;
    if (listed) {
        scales = listed->floats;
        scale_count = listed->n_floats;
    } else if (given && given->data && given->type == CONVOY_FLOAT32) {
        scales = given->data;
        scale_count = shape_count(&given->shape);
    }
    if ((sizes.count ? sizes.count : scale_count) != axes.count) {
        return FAIL(CONVOY_INVALID, "it needs a scale or a size for each of %zu axes", axes.count);
    }
    for (size_t i = 0; !sizes.count && i < scale_count; i++) {
        TRY(scale_axis(resizing, axes.at[i], scales[i]));
    }
    return sizes.count ? apply_sizes(resizing, &axes, sizes) : CONVOY_OK;
}

static convoy_status infer(struct graph *graph, struct node *node) {
    (void)graph;
    struct resizing resizing;
    TRY(describe(node, &resizing));
    const convoy_type type = node->inputs[0]->type;
    if (resizing.settings.mode != NEAREST && (is_index_type(type) || type == CONVOY_BOOL)) {
        return FAIL(CONVOY_UNSUPPORTED, "%s cannot be interpolated", convoy_type_name(type));
    }
    node->outputs[0]->shape = resizing.shape;
    return CONVOY_OK;
}

static convoy_status expand(struct graph *graph, struct node *node) {
    return is_byte_type(node->inputs[0]->type) && settings_of(node).mode != NEAREST
               ? convoy_widen_bytes(graph, node)
               : CONVOY_OK;
}

struct line {
    const struct settings *settings;
    size_t size, out_size;
    float scale;
    struct ratio ratio;
};

/* One division of whole numbers, so a position that lies on a pixel or halfway is exactly that. */
static long double position_by_ratio(const struct line *line, size_t out) {
    const long double x = out, size = line->size, out_size = line->out_size;
    const long double to = line->ratio.to, from = line->ratio.from;
    const long double centred = (2 * x + 1) * from - to;
    switch (line->settings->mapping) {
    case HALF_PIXEL_SYMMETRIC:
        return (centred + size * to - out_size * from) / (2 * to);
    case PYTORCH_HALF_PIXEL:
        return line->out_size > 1 ? centred / (2 * to) : 0;
    case ALIGN_CORNERS:
        return line->out_size > 1 ? x * (size - 1) / (out_size - 1) : 0;
    case ASYMMETRIC:
        return x * from / to;
    case TF_HALF_PIXEL:
        return (centred + to) / (2 * to);
    default:
        return centred / (2 * to);
    }
}

/* In single precision, so that ties fall as they do in the runtimes that models were made with. */
static float position_by_scale(const struct line *line, size_t out) {
    const float x = (float)out, size = (float)line->size, out_size = (float)line->out_size;
    const float centred = (x + 0.5f) / line->scale - 0.5f;
    switch (line->settings->mapping) {
    case HALF_PIXEL_SYMMETRIC:
        return size / 2 * (1 - out_size / (line->scale * size)) + centred;
    case PYTORCH_HALF_PIXEL:
        return line->out_size > 1 ? centred : 0;
    case ALIGN_CORNERS:
        return line->out_size > 1 ? x * (size - 1) / (out_size - 1) : 0;
    case ASYMMETRIC:
        return x / line->scale;
    case TF_HALF_PIXEL:
        return (x + 0.5f) / line->scale;
    default:
        return centred;
    }
}

static double source_position(const struct line *line, size_t out) {
    return line->ratio.from ? (double)position_by_ratio(line, out) : position_by_scale(line, out);
}

static uint32_t inside(const struct line *line, double position) {
    return (uint32_t)fmin(fmax(position, 0), (double)line->size - 1);
}

static uint32_t nearest(const struct line *line, size_t out) {
    /* With a scale, a position that rounding errors have moved just off a half is still a tie. */
    const double tie_width = line->ratio.from ? 0 : 1e-6;
    const double position = source_position(line, out);
    int rounding = line->settings->rounding;
    if (line->settings->legacy) {
        rounding = line->scale < 1 ? UP : DOWN;
    }
    if (rounding == HALF_DOWN || rounding == UP) {
        return inside(line, ceil(rounding == UP ? position : position - 0.5 - tie_width));
    }
    return inside(line, floor(rounding == DOWN ? position : position + 0.5 + tie_width));
}

static convoy_status pick_nearest(struct planner *planner, struct value *value, size_t axis,
                                  const struct line *line, struct view *out) {
    struct view table;
    uint32_t *indices = convoy_new_constant(planner, line->out_size, &table);
    if (!indices) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < line->out_size; i++) {
        indices[i] = nearest(line, i);
    }
    return convoy_plan_gather(planner, value, axis, &table, out);
}

static double filter(const struct settings *settings, double distance) {
    const double x = fabs(distance), a = settings->cubic_a;
    if (settings->mode == LINEAR) {
        return fmax(1 - x, 0);
    }
    if (x <= 1) {
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    }
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

/* Antialiasing widens the filter by as much as the image shrinks. */
static double sharpness(const struct line *line) {
    return line->settings->antialias ? fmin(line->scale, 1) : 1;
}

static void weigh(const struct line *line, size_t out, struct tap *taps, size_t count) {
    const double position = source_position(line, out);
    const double first = floor(position) + 1 - (double)count / 2;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double at = first + (double)i;
        const bool excluded = line->settings->exclude_outside && inside(line, at) != at;
        const double weight = filter(line->settings, (at - position) * sharpness(line));
        taps[i] = (struct tap){inside(line, at), excluded ? 0 : (float)weight};
        sum += taps[i].weight;
    }
    for (size_t i = 0; sum != 0 && i < count; i++) {
        taps[i].weight = (float)(taps[i].weight / sum);
    }
}

static convoy_status interpolate(struct planner *planner, struct value *value, size_t axis,
                                 const struct line *line, struct order order, struct view *out) {
    const size_t taps = 2 * (size_t)ceil((line->settings->mode == CUBIC ? 2 : 1) / sharpness(line));
    struct shape shape = value->shape;
    shape.dims[axis] = line->out_size;
    struct view view, table;
    TRY(convoy_ordered_view(planner, value, order, &view));
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &shape, order, out));
    struct tap *weights = convoy_new_constant(planner, line->out_size * taps * 2, &table);
    if (!weights) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < line->out_size; i++) {
        weigh(line, i, weights + i * taps, taps);
    }
    const struct resample_params params = {convoy_view_along(&view, axis), line->out_size, taps};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(resample),
                                              PARAMS(params),
                                              .a = &view,
                                              .b = &table,
                                              .out = out,
                                              .operations = 2 * taps * shape_count(&shape)});
}

static struct line line_of(const struct resizing *resizing, const struct value *input,
                           size_t axis) {
    return (struct line){&resizing->settings, input->shape.dims[axis], resizing->shape.dims[axis],
                         resizing->scales[axis], resizing->ratios[axis]};
}

static bool is_unchanged(const struct line *line) {
    return line->size == line->out_size && line->scale == 1;
}

/* Repeating each pixel a whole number of times is a view with strides of zero. */
static bool repeat_in_view(const struct resizing *resizing, const struct value *input,
                           struct view *view) {
    struct view repeated = {.buffer = view->buffer, .offset = view->offset};
    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        const struct line line = line_of(resizing, input, axis);
        const size_t times = line.out_size / line.size;
        if (line.out_size % line.size != 0 || repeated.shape.rank + 1 + (times > 1) > MAX_RANK) {
            return false;
        }
        for (size_t i = 0; !is_unchanged(&line) && i < line.out_size; i++) {
            if (nearest(&line, i) != i / times) {
                return false;
            }
        }
        repeated.strides[repeated.shape.rank] = view->strides[axis];
        repeated.shape.dims[repeated.shape.rank++] = line.size;
        if (times > 1) {
            repeated.shape.dims[repeated.shape.rank++] = times;
        }
    }
    *view = repeated;
    return true;
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct resizing resizing;
    TRY(describe(node, &resizing));
    struct value *input = node->inputs[0];
    struct view *out = &node->outputs[0]->view;
    TRY(convoy_strided_view(planner, input, out));
    const bool picks = resizing.settings.mode == NEAREST;
    if (picks && repeat_in_view(&resizing, input, out)) {
        return CONVOY_OK;
    }
    for (size_t axis = input->shape.rank; axis-- > 0;) {
        const struct line line = line_of(&resizing, input, axis);
        if (is_unchanged(&line)) {
            continue;
        }
        struct value so_far = temporary(out);
        /* The caller gets row-major order, and converting costs least before the image has grown.
         * Along the last axis, though, that order has no room for vectors. */
        const bool converts = is_only_an_output(node->outputs[0]) && line.out_size > line.size &&
                              axis + 1 < input->shape.rank;
        TRY(picks
                ? pick_nearest(planner, &so_far, axis, &line, out)
                : interpolate(planner, &so_far, axis, &line,
                              converts ? convoy_row_major() : convoy_natural_order(&so_far), out));
    }
    return CONVOY_OK;
}

bool convoy_picks_nearest(const struct node *node) {
    return node->op->lower == lower && settings_of(node).mode == NEAREST;
}

const struct op convoy_resize_ops[] = {
    OP("Resize", infer, lower, 1, 4,
       "antialias:i axes:I coordinate_transformation_mode:s cubic_coeff_a:f exclude_outside:i "
       "extrapolation_value:f keep_aspect_ratio_policy:s mode:s nearest_mode:s",
       .fixed = OPERANDS_FROM(1), .traits = TAKES_BYTES, .refuses = refuses, .ignores = ignores,
       .expand = expand),
    OP("Upsample", infer, lower, 1, 2, "mode:s scales:F", .fixed = OPERANDS_FROM(1),
       .traits = TAKES_BYTES, .refuses = refuses, .expand = expand),
    {0},
};
