#include "cli/pictures/batch.h"

#include "cli/formats/limits.h"
#include "cli/pictures/layout.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/types.h"
#include "frame/tensor.h"

#include <math.h>
#include <string.h>

enum {
    ALPHA = 3
};

struct batch {
    const struct picture_recipe *recipe;
    struct layout layout;
    convoy_type type;
    double scale[MAX_CHANNELS], mean[MAX_CHANNELS], deviation[MAX_CHANNELS];
    convoy_tensor *tensor; /* of float32 until it is full */
    void *data;
};

/* Three numbers for four channels leave alpha with the default. */
static convoy_status spread(const char *option, const struct per_channel *list, double absent,
                            size_t channels, double values[MAX_CHANNELS]) {
    if (list->count > 1 && list->count != channels && list->count != size_min(channels, ALPHA)) {
        return FAIL(CONVOY_INVALID, "it has %zu channel%s, but --%s has %zu numbers", channels,
                    channels == 1 ? "" : "s", option, list->count);
    }
    for (size_t channel = 0; channel < channels; channel++) {
        const size_t index = list->count == 1 ? 0 : channel;
        values[channel] = index < list->count ? list->values[index] : absent;
    }
    return CONVOY_OK;
}

static convoy_status choose_arithmetic(const convoy_declared_tensor *input, struct batch *batch) {
    if (!is_tensor_type(input->type) || input->type == CONVOY_BOOL) {
        return FAIL(CONVOY_INVALID, "it is %s, which cannot hold a picture", input->type_name);
    }
    batch->type = (convoy_type)input->type;
    const double usual_scale = is_float_type(batch->type) ? 1 / 255.0 : 1;
    const struct picture_recipe *recipe = batch->recipe;
    const size_t channels = batch->layout.channels;
    TRY(spread("scale", &recipe->scale, usual_scale, channels, batch->scale));
    TRY(spread("mean", &recipe->mean, 0, channels, batch->mean));
    TRY(spread("std", &recipe->deviation, 1, channels, batch->deviation));
    if (!recipe->scale.count && batch->mean[0] > 255 * batch->scale[0]) {
        report_warning("--mean is %g, but pixels are first scaled to at most %g: for a mean on the "
                       "scale of 0 to 255, add --scale 1",
                       batch->mean[0], 255 * batch->scale[0]);
    }
    return CONVOY_OK;
}

static convoy_status plan_batch(const convoy_declared_tensor *input, const convoy_tensor *shape,
                                size_t count, struct batch *batch) {
    convoy_declared_tensor shaped = *input;
    int64_t dims[MAX_TENSOR_RANK];
    if (shape) {
        for (size_t axis = 0; axis < shape->rank; axis++) {
            dims[axis] = (int64_t)size_min(shape->dims[axis], INT64_MAX);
        }
        shaped = (convoy_declared_tensor){.has_shape = true, .rank = shape->rank, .dims = dims};
    }
    struct layout *layout = &batch->layout;
    TRY(find_layout(&shaped, batch->recipe->layout, layout));
    layout->batch = layout->batch ? layout->batch : count;
    if (count > 1 && count != layout->batch) {
        return FAIL(CONVOY_INVALID, "it takes %zu picture%s at a time, not %zu", layout->batch,
                    layout->batch == 1 ? "" : "s", count);
    }
    return choose_arithmetic(input, batch);
}

/* `side` times `to` over `from`, rounded down. */
static size_t in_proportion(size_t side, size_t to, size_t from) {
    return size_max(size_mul(side, to) / from, 1);
}

static size_t nearest_multiple(size_t side, size_t multiple) {
    return size_max(size_add(side, multiple / 2) / multiple, 1) * multiple;
}

/* An open side keeps the picture's proportions. */
static convoy_status allocate_batch(const struct picture *first, struct batch *batch) {
    struct layout *layout = &batch->layout;
    const size_t width = layout->width, height = layout->height;
    if (!width) {
        layout->width = nearest_multiple(height ? in_proportion(first->width, height, first->height)
                                                : first->width,
                                         batch->recipe->side_multiple);
    }
    if (!height) {
        layout->height = nearest_multiple(width ? in_proportion(first->height, width, first->width)
                                                : first->height,
                                          batch->recipe->side_multiple);
    }
    size_t dims[MAX_LAYOUT_RANK];
    const convoy_tensor like = {
        .type = CONVOY_FLOAT32, .rank = layout_dims(layout, dims), .dims = dims};
    if (tensor_bytes(&like) > MAX_TENSOR_BYTES) {
        char text[DIMS_TEXT_BYTES];
        return FAIL(CONVOY_UNSUPPORTED, "a tensor of %s is above the limit of %zu bytes",
                    format_dims(&like, text), MAX_TENSOR_BYTES);
    }
    batch->tensor = allocate_tensor(&like, &batch->data);
    return batch->tensor ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

/* Sizes round down and halves of a pixel to even, as in torchvision's Resize and CenterCrop. */
static void cut_centre(const struct picture *picture, double share, struct cut *across,
                       struct cut *down) {
    across->resized = (size_t)((double)across->kept / share + 1e-9);
    down->resized = (size_t)((double)down->kept / share + 1e-9);
    if (picture->width * down->resized > picture->height * across->resized) {
        across->resized = in_proportion(picture->width, down->resized, picture->height);
    } else {
        down->resized = in_proportion(picture->height, across->resized, picture->width);
    }
    across->first = (size_t)nearbyint((double)(across->resized - across->kept) / 2);
    down->first = (size_t)nearbyint((double)(down->resized - down->kept) / 2);
}

/* Leaves only what the channels will show. True if that drops some transparency. */
static bool reduce_colours(struct picture *picture, size_t channels) {
    bool transparent = false;
    for (size_t i = 0; channels <= ALPHA && i < picture->width * picture->height; i++) {
        struct pixel *pixel = &picture->pixels[i];
        transparent |= pixel->alpha < UINT8_MAX;
        pixel->alpha = UINT8_MAX;
        if (channels == 1) { /* BT.601's weights, in 16 bits */
            pixel->red = pixel->green = pixel->blue =
                (uint8_t)((19595 * pixel->red + 38470 * pixel->green + 7471 * pixel->blue +
                           32768) >>
                          16);
        }
    }
    return transparent;
}

static convoy_status fit_picture(const char *path, const struct batch *batch,
                                 struct picture *picture) {
    const struct layout *layout = &batch->layout;
    const struct picture_recipe *recipe = batch->recipe;
    struct cut across = {layout->width, 0, layout->width};
    struct cut down = {layout->height, 0, layout->height};
    if (recipe->crop > 0) {
        cut_centre(picture, recipe->crop, &across, &down);
    }
    char resized[80] = "", cropped[80] = "";
    if (across.resized != picture->width || down.resized != picture->height) {
        snprintf(resized, sizeof resized, ", resized to %zux%zu (%s)", across.resized, down.resized,
                 filter_name(recipe->filter));
    }
    if (across.kept != across.resized || down.kept != down.resized) {
        snprintf(cropped, sizeof cropped, ", cropped to the central %zux%zu", across.kept,
                 down.kept);
    }
    const bool transparent = reduce_colours(picture, layout->channels);
    report_notice("%s: %zux%zu pixels%s%s%s", path, picture->width, picture->height, resized,
                  cropped, transparent ? "; its transparency is ignored" : "");
    return resize_picture(picture, recipe->filter, across, down);
}

static void store_channel(const struct picture *picture, size_t index, size_t channel,
                          const struct batch *batch) {
    const bool rounds = !is_float_type(batch->type);
    const size_t pixels = picture->width * picture->height, channels = batch->layout.channels;
    const bool interleaved = strstr(batch->layout.axes, "WC");
    float *values =
        (float *)batch->data + index * pixels * channels + channel * (interleaved ? 1 : pixels);
    const size_t source = batch->recipe->bgr && channel < ALPHA ? 2 - channel : channel;
    for (size_t i = 0; i < pixels; i++) {
        const struct pixel pixel = picture->pixels[i];
        const uint8_t sample = (uint8_t[]){pixel.red, pixel.green, pixel.blue, pixel.alpha}[source];
        const double value =
            (sample * batch->scale[channel] - batch->mean[channel]) / batch->deviation[channel];
        values[i * (interleaved ? channels : 1)] = (float)(rounds ? nearbyint(value) : value);
    }
}

static convoy_status add_picture(const char *path, struct picture *picture, size_t index,
                                 struct batch *batch) {
    if (!batch->tensor) {
        TRY(allocate_batch(picture, batch));
    }
    TRY(fit_picture(path, batch, picture));
    for (size_t channel = 0; channel < batch->layout.channels; channel++) {
        store_channel(picture, index, channel, batch);
    }
    return CONVOY_OK;
}

static convoy_status add_file(const struct picture_file *file, size_t index, struct batch *batch) {
    struct picture picture;
    convoy_status status = decode_picture(file->bytes, WHITE_AS_DECLARED, &picture);
    if (status == CONVOY_OK) {
        status = add_picture(file->path, &picture, index, batch);
    }
    convoy_release(picture.pixels);
    return blame(file->path, status);
}

struct numbers_text {
    char text[MAX_CHANNELS * 16];
};

/* One number if all are equal. */
static struct numbers_text numbers_text(const double *values, size_t count) {
    struct numbers_text numbers = {""};
    const bool equal = memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
    for (size_t i = 0, used = 0; i < (equal ? 1 : count); i++) {
        const bool usual = values[i] == 1 / 255.0;
        used += (size_t)snprintf(numbers.text + used, sizeof numbers.text - used,
                                 usual ? "%s1/%g" : "%s%g", i ? "," : "", usual ? 255 : values[i]);
    }
    return numbers;
}

static void report_batch(const char *name, const struct batch *batch, bool repeated) {
    static const char *const colours[][2] = {
        [1] = {"grey", "grey"}, [3] = {"RGB", "BGR"}, [4] = {"RGBA", "BGRA"}};
    const size_t channels = batch->layout.channels;
    const bool flat = strchr(batch->layout.axes, 'P');
    char dims[DIMS_TEXT_BYTES];
    report_notice("input \"%s\": %s %s, %s, %s, scale %s, mean %s, std %s%s", name,
                  tensor_type_name(batch->type), format_dims(batch->tensor, dims),
                  flat ? "flattened" : batch->layout.axes, colours[channels][batch->recipe->bgr],
                  numbers_text(batch->scale, channels).text,
                  numbers_text(batch->mean, channels).text,
                  numbers_text(batch->deviation, channels).text,
                  repeated ? "; the picture is repeated to fill the batch" : "");
}

convoy_status batch_pictures(const struct picture_file *files, size_t count,
                             const convoy_declared_tensor *input, const convoy_tensor *shape,
                             const struct picture_recipe *recipe, convoy_tensor **tensor) {
    struct batch batch = {.recipe = recipe};
    *tensor = NULL;
    const convoy_status status = plan_batch(input, shape, count, &batch);
    if (status != CONVOY_OK) {
        return FAIL(status, "%s does not suit the input \"%s\": %s", files[0].path, input->name,
                    convoy_last_error());
    }
    size_t index = 0;
    do {
        const convoy_status added = add_file(&files[index], index, &batch);
        *tensor = batch.tensor;
        TRY(added);
    } while (++index < count);
    const size_t bytes = tensor_bytes(batch.tensor) / batch.layout.batch;
    for (; index < batch.layout.batch; index++) {
        memcpy((char *)batch.data + index * bytes, batch.data, bytes);
    }
    report_batch(input->name, &batch, count < batch.layout.batch);
    const convoy_status converted =
        batch.type == CONVOY_FLOAT32 ? CONVOY_OK : convert_tensor(tensor, batch.type);
    return converted == CONVOY_INVALID
               ? FAIL(converted, "input \"%s\": %s: see --scale, --mean and --std", input->name,
                      convoy_last_error())
               : converted;
}
