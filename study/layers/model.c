#include "core/error.h"
#include "dispatch/conv.h"
#include "study/layers/parts.h"

#include <string.h>

/* Null unless the step is an ONNX convolution, or the first band of one. */
static const convoy_layer *convolution_at(const convoy_model *model, size_t index) {
    const convoy_layer *step = convoy_model_layer(model, index);
    const convoy_layer *layer = step->whole ? step->whole : step;
    return step->part == 0 && layer->conv && strstr(layer->operators, "Conv") ? layer : NULL;
}

static convoy_status add_convolutions(struct layer_list *list, const convoy_model *model) {
    const size_t first = list->count;
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = convolution_at(model, i);
        if (!layer) {
            continue;
        }
        char text[LAYER_TEXT_BYTES];
        TRY(convoy_add_layer(list, layer->name, convoy_layer_text(&layer->conv->plan.whole, text)));
        struct listed_layer *added = &list->layers[list->count - 1];
        added->original = first;
        while (strcmp(list->layers[added->original].text, added->text) != 0) {
            added->original++;
        }
    }
    return list->count > first ? CONVOY_OK : FAIL(CONVOY_INVALID, "it has no convolutions");
}

convoy_status convoy_add_model(struct layer_list *list, const char *path) {
    convoy_model *model;
    TRY(convoy_model_load(path, list->models, &model));
    const convoy_status status = add_convolutions(list, model);
    convoy_model_destroy(model);
    return status == CONVOY_OK ? status : FAIL(status, "%s: %s", path, convoy_last_error());
}
