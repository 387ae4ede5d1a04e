#include "cli/pictures/layout.h"

#include "cli/info/shape_text.h"
#include "core/error.h"

#include <math.h>
#include <string.h>

const char *const layout_names[] = {"NCHW", "NHWC", "CHW", "HWC", "NHW", "HW", NULL};

/* 0 if it is open, and 1 if the layout has no such axis. */
static size_t size_of(const convoy_declared_tensor *input, const char *axes, char axis) {
    const char *found = strchr(axes, axis);
    if (!found) {
        return 1;
    }
    return input->has_shape && input->dims[found - axes] > 0 ? (size_t)input->dims[found - axes]
                                                             : 0;
}

static struct layout read_as(const convoy_declared_tensor *input, const char *axes) {
    return (struct layout){axes, size_of(input, axes, 'N'), size_of(input, axes, 'C'),
                           size_of(input, axes, 'H'), size_of(input, axes, 'W')};
}

/* How likely it is that the input has this layout. 0 rules it out. */
static int plausibility(const convoy_declared_tensor *input, const char *axes) {
    static const int by_channels[] = {[0] = 1, [4] = 3, [1] = 4, [3] = 5};
    if (input->has_shape && input->rank != strlen(axes)) {
        return 0;
    }
    const struct layout layout = read_as(input, axes);
    if (!strchr(axes, 'C')) {
        return layout.height && layout.width ? 2 : 1;
    }
    return layout.channels <= 4 ? by_channels[layout.channels] : 0;
}

/* Such as 1x784. */
static bool is_batch_of_rows(const convoy_declared_tensor *input) {
    return input->rank == 2 && input->dims[0] <= 1 && input->dims[1] > 0;
}

static bool find_square(const convoy_declared_tensor *input, struct layout *layout) {
    const size_t side = (size_t)sqrt((double)input->dims[1]);
    *layout = (struct layout){"NP", size_of(input, "NP", 'N'), 1, side, side};
    return side * side == (size_t)input->dims[1];
}

static bool find_axes(const convoy_declared_tensor *input, const char *axes,
                      struct layout *layout) {
    if (!axes && is_batch_of_rows(input)) {
        return find_square(input, layout);
    }
    int best = 0;
    for (const char *const *name = layout_names; *name; name++) {
        if ((!axes || *name == axes) && plausibility(input, *name) > best) {
            best = plausibility(input, *name);
            *layout = read_as(input, *name);
        }
    }
    return best > 0;
}

convoy_status find_layout(const convoy_declared_tensor *input, const char *axes,
                          struct layout *layout) {
    bool empty = false;
    for (size_t axis = 0; axis < input->rank; axis++) {
        empty |= input->dims[axis] == 0;
    }
    if (empty || !find_axes(input, axes, layout)) {
        return FAIL(CONVOY_INVALID,
                    "its shape %s is not that of a picture in %s with 1, 3 or 4 channels",
                    declared_shape_text(input).text, axes ? axes : "NCHW or NHWC");
    }
    layout->channels = layout->channels ? layout->channels : 3;
    return CONVOY_OK;
}

size_t layout_dims(const struct layout *layout, size_t dims[MAX_LAYOUT_RANK]) {
    static const char letters[] = "NCHWP";
    const size_t sizes[] = {layout->batch, layout->channels, layout->height, layout->width,
                            layout->height * layout->width};
    size_t rank = 0;
    for (; layout->axes[rank]; rank++) {
        dims[rank] = sizes[strchr(letters, layout->axes[rank]) - letters];
    }
    return rank;
}
