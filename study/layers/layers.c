#include "convoy/study.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/text.h"
#include "dispatch/problem.h"
#include "study/layers/parts.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LARGEST_LIST_BYTES = 16 << 20,
    ONNX_FIRST_BYTE = 0x08 /* the tag of ir_version; no text starts with a backspace */
};

char *convoy_layer_text(const struct conv_problem *problem, char text[LAYER_TEXT_BYTES]) {
    const struct epilogue *epilogue = &problem->epilogue;
    const struct activation_facts *activation = convoy_activation_facts(epilogue->activation.kind);
    const struct quantized_form *form = &problem->quantized;
    const char *clamp = isinf(epilogue->clamp.max) ? ",relu" : ",relu6";
    char shape[CONVOY_SHAPE_TEXT_BYTES], pool[48] = "";
    if (has_pool(problem)) {
        snprintf(pool, sizeof pool, ",pool=%zux%zu", problem->pool_height, problem->pool_width);
    }
    snprintf(text, LAYER_TEXT_BYTES, "%s%s%s%s%s%s%s%s%s%s",
             convoy_conv_shape_format(&problem->shape, shape),
             epilogue->residual ? ",residual" : "",
             form->rounds_twice && !epilogue->residual ? ",rescale" : "",
             has_clamp(epilogue->clamp) ? clamp : "", activation ? "," : "",
             activation ? activation->name : "", form->has_table ? ",table" : "", pool,
             form->wide_weights ? ",wide" : "", problem->type == ELEMENT_INT8 ? ",int8" : "");
    return text;
}

static convoy_status make_room(struct layer_list *list) {
    if (list->count == CONVOY_STUDY_MOST_LAYERS) {
        return FAIL(CONVOY_INVALID, "a study takes at most %d layers", CONVOY_STUDY_MOST_LAYERS);
    }
    if (list->count == list->capacity) {
        const size_t capacity = size_max(2 * list->capacity, 8);
        struct listed_layer *layers = convoy_allocate(capacity, sizeof *layers);
        if (!layers) {
            return FAIL_OUT_OF_MEMORY();
        }
        if (list->layers) {
            memcpy(layers, list->layers, list->count * sizeof *layers);
        }
        convoy_release(list->layers);
        list->layers = layers;
        list->capacity = capacity;
    }
    return CONVOY_OK;
}

static convoy_status describe(const char *shape, struct conv_description *description) {
    char resolved[TYPED_SHAPE_BYTES];
    TRY(convoy_resolve_ties(shape, resolved));
    return convoy_read_conv_text(resolved, description);
}

convoy_status convoy_add_layer(struct layer_list *list, const char *name, const char *shape) {
    TRY(make_room(list));
    struct listed_layer *layer = &list->layers[list->count];
    struct conv_request request;
    char plain[CONVOY_SHAPE_TEXT_BYTES];
    TRY(describe(shape, &layer->description));
    TRY(convoy_make_request(&layer->description.shape, &layer->description.fusion, &request));
    request.problem.type = layer->description.type; /* the text keeps the words that were given */
    request.problem.quantized = layer->description.form;
    convoy_layer_text(&request.problem, layer->text);
    const size_t length = strlen(convoy_conv_shape_format(&request.problem.shape, plain));
    layer->fusion_start = length + (layer->text[length] == ',');
    layer->name = convoy_copy_text(name && *name ? name : layer->text);
    if (!layer->name) {
        return FAIL_OUT_OF_MEMORY();
    }
    layer->original = list->count++;
    return CONVOY_OK;
}

static bool is_named_like_a_model(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && convoy_is_word(dot, ".onnx");
}

static convoy_status read_open_file(struct layer_list *list, const char *path, FILE *file) {
    char *bytes = convoy_allocate(LARGEST_LIST_BYTES + 1, 1);
    if (!bytes) {
        return FAIL_OUT_OF_MEMORY();
    }
    const size_t size = fread(bytes, 1, LARGEST_LIST_BYTES + 1, file);
    convoy_status status;
    if (ferror(file)) {
        status = FAIL(CONVOY_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
    } else if (bytes[0] == ONNX_FIRST_BYTE) {
        status = convoy_add_model(list, path);
    } else if (size > LARGEST_LIST_BYTES) {
        status = FAIL(CONVOY_INVALID, "%s is too large to be a list of layers", path);
    } else {
        status = convoy_read_layer_list(list, path, bytes, size);
    }
    convoy_release(bytes);
    return status;
}

static convoy_status read_path(struct layer_list *list, const char *path, bool is_folder) {
    if (is_folder) { /* in ONNX's test layout */
        char model[PATH_MAX + sizeof "/model.onnx"];
        snprintf(model, sizeof model, "%s/model.onnx", path);
        return convoy_add_model(list, model);
    }
    if (is_named_like_a_model(path)) {
        return convoy_add_model(list, path);
    }
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return FAIL(CONVOY_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    }
    const convoy_status status = read_open_file(list, path, file);
    fclose(file);
    return status;
}

convoy_status convoy_read_layers(struct layer_list *list, const char *word) {
    struct stat info;
    if (stat(word, &info) == 0) {
        return read_path(list, word, S_ISDIR(info.st_mode));
    }
    const char *text = convoy_skip_blanks(word);
    if (convoy_is_descriptor(text)) {
        return convoy_add_descriptor(list, NULL, text);
    }
    if (strchr(text, '=') || text[strspn(text, "0123456789xX")] == '\0') {
        return convoy_add_sweep(list, NULL, text);
    }
    return FAIL(CONVOY_IO_ERROR,
                "\"%s\" is neither a SHAPE, such as 1x8x14x14,k=16,f=3, nor a file: %s", word,
                strerror(errno));
}

void convoy_release_layers(struct layer_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        convoy_release(list->layers[i].name);
    }
    convoy_release(list->layers);
    list->layers = NULL;
    list->count = list->capacity = 0;
}
