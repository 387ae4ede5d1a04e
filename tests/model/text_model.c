/* The wire format is written by hand, which checks the field numbers in onnx.proto too. */
#include "tests/model/text_model.h"

#include "core/size.h"
#include "core/types.h"
#include "tests/support/test.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t random_state = 1;

void seed_random(uint64_t seed) {
    random_state = seed;
}

size_t random_size(size_t low, size_t high) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return low + (random_state >> 33) % (high - low + 1);
}

size_t element_count(const convoy_tensor *tensor) {
    size_t count = 1;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        count *= tensor->dims[axis];
    }
    return count;
}

double element_at(const convoy_tensor *tensor, size_t index) {
    switch (tensor->type) {
    case CONVOY_FLOAT32:
        return ((const float *)tensor->data)[index];
    case CONVOY_FLOAT16:
        return float_of_half(((const uint16_t *)tensor->data)[index]);
    case CONVOY_INT64:
        return (double)((const int64_t *)tensor->data)[index];
    case CONVOY_INT32:
        return ((const int32_t *)tensor->data)[index];
    case CONVOY_INT8:
        return ((const int8_t *)tensor->data)[index];
    default:
        return ((const uint8_t *)tensor->data)[index];
    }
}

static void append(struct bytes *to, const void *data, size_t size) {
    if (to->size + size >= to->capacity) {
        to->capacity = 2 * (to->size + size) + 16;
        uint8_t *grown = realloc(to->data, to->capacity);
        if (!grown) {
            abort();
        }
        to->data = grown;
    }
    if (size) {
        memcpy(to->data + to->size, data, size);
    }
    to->size += size;
}

static void put_varint(struct bytes *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        append(to, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    }
    append(to, &(uint8_t){(uint8_t)value}, 1);
}

static void put_integer(struct bytes *to, unsigned field, int64_t value) {
    put_varint(to, field << 3);
    put_varint(to, (uint64_t)value);
}

static void put_float(struct bytes *to, unsigned field, float value) {
    put_varint(to, field << 3 | 5);
    append(to, &value, sizeof value);
}

static void put_bytes(struct bytes *to, unsigned field, const void *data, size_t size) {
    put_varint(to, field << 3 | 2);
    put_varint(to, size);
    append(to, data, size);
}

static void put_text(struct bytes *to, unsigned field, const char *text) {
    put_bytes(to, field, text, strlen(text));
}

/* Frees `message`. */
static void put_message(struct bytes *to, unsigned field, struct bytes message) {
    put_bytes(to, field, message.data, message.size);
    free(message.data);
}

static void *keep(struct text_model *model, void *block) {
    void **blocks = realloc(model->blocks, (model->block_count + 1) * sizeof *blocks);
    if (!blocks) {
        abort();
    }
    model->blocks = blocks;
    return blocks[model->block_count++] = block;
}

struct type {
    const char *name;
    int number;
    unsigned typed_field;
    size_t bytes;
};

static struct type read_type(const char *text) {
    static const struct type types[] = {{"f32", 1, 4, 4},   {"i32", 6, 5, 4},   {"i64", 7, 7, 8},
                                        {"u8", 2, 5, 1},    {"i8", 3, 5, 1},    {"bool", 9, 5, 1},
                                        {"f16", 10, 5, 2},  {"f64", 11, 10, 8}, {"str", 8, 6, 1},
                                        {"u32", 12, 11, 4}, {"u64", 13, 11, 8}, {"bf16", 16, 5, 2},
                                        {"e4m3", 17, 5, 1}, {"i4", 22, 5, 1}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strncmp(text, types[i].name, strlen(types[i].name)) == 0) {
            return types[i];
        }
    }
    return types[0];
}

static void append_element(struct type type, const char *text, struct bytes *raw,
                           struct bytes *varints) {
    if (type.number == CONVOY_FLOAT32) {
        append(raw, &(float){strtof(text, NULL)}, sizeof(float));
    } else if (strcmp(type.name, "f64") == 0) {
        append(raw, &(double){strtod(text, NULL)}, sizeof(double));
    } else {
        const int64_t value = (int64_t)strtoull(text, NULL, 0);
        append(raw, &value, type.bytes);
        put_varint(varints, (uint64_t)value);
    }
}

static void read_values(struct type type, const char *text, size_t count, struct bytes *raw,
                        struct bytes *varints) {
    append(raw, NULL, 0);
    for (size_t i = 0; *text == '~' && i < count; i++) {
        const size_t random = random_size(0, 1 << 20);
        if (type.number == CONVOY_UINT8 || type.number == CONVOY_INT8) {
            append(raw, &(uint8_t){(uint8_t)random}, 1);
        } else if (type.number == CONVOY_INT32) {
            append(raw, &(int32_t){(int32_t)(random % 2001) - 1000}, sizeof(int32_t));
        } else {
            append(raw, &(float){(float)random / (1 << 19) - 1}, sizeof(float));
        }
    }
    for (size_t i = 0; *text == '#' && i < count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        append_element(type, number, raw, varints);
    }
    for (; !strchr("~#@", *text); text += *text == ',') {
        append_element(type, text, raw, varints);
        text += strcspn(text, ",");
    }
}

static void put_external(struct bytes *message, const char *text) {
    static const char *const keys[] = {"location", "offset", "length"};
    for (size_t i = 0; *text && i < COUNT_OF(keys); i++) {
        const size_t length = strcspn(++text, ",");
        struct bytes entry = {0};
        put_text(&entry, 1, keys[i]);
        put_bytes(&entry, 2, text, length);
        put_message(message, 13, entry);
        text += length;
    }
    put_integer(message, 14, 1);
}

static const char *dims_of(const char *tensor) {
    const char *end_of_type = tensor + strcspn(tensor, "/:");
    return *end_of_type == '/' ? end_of_type + 1 : tensor;
}

/* Gives the TensorProto, and adds the tensor to `list` unless that is null. */
static struct bytes read_tensor(struct text_model *model, const char *name, const char *text,
                                struct tensors *list) {
    const struct type type = read_type(text);
    size_t *dims = keep(model, calloc(16, sizeof *dims));
    convoy_tensor tensor = {keep(model, strdup(name)), (convoy_type)type.number, 0, dims, NULL};
    struct bytes message = {0}, raw = {0}, varints = {0};
    const char *at = dims_of(text);
    for (char *end; *at != ':'; at = end + (*end == 'x')) {
        dims[tensor.rank] = (size_t)strtoll(at, &end, 10);
        assert_ptr_not_equal(end, at);
        put_integer(&message, 1, (int64_t)dims[tensor.rank++]);
    }
    put_integer(&message, 2, type.number);
    put_text(&message, 8, name);
    read_values(type, ++at, element_count(&tensor), &raw, &varints);
    if (*at == '@') {
        put_external(&message, at);
    } else if (strchr(text, '!')) {
        const struct bytes typed = varints.size ? varints : raw;
        put_bytes(&message, type.typed_field, typed.data, typed.size);
    } else {
        put_bytes(&message, 9, raw.data, raw.size);
    }
    free(varints.data);
    /* Of the exact size, so that the sanitizers see a read past its end. */
    tensor.data = raw.size ? memcpy(keep(model, malloc(raw.size)), raw.data, raw.size) : NULL;
    free(raw.data);
    if (list && list->count < MOST_TENSORS) {
        list->at[list->count++] = tensor;
    }
    return message;
}

static struct bytes value_info(const char *name, int element_type, const char *dims) {
    struct bytes info = {0}, type = {0}, tensor = {0}, shape = {0};
    for (; *dims && *dims != ':'; dims += *dims == 'x') {
        struct bytes dim = {0};
        const size_t length = strcspn(dims, "x:");
        if (isalpha((unsigned char)*dims)) {
            put_bytes(&dim, 2, dims, length);
        } else {
            put_integer(&dim, 1, strtoll(dims, NULL, 10));
        }
        put_message(&shape, 1, dim);
        dims += length;
    }
    put_integer(&tensor, 1, element_type);
    put_message(&tensor, 2, shape);
    put_message(&type, 1, tensor);
    put_text(&info, 1, name);
    put_message(&info, 2, type);
    return info;
}

struct named_graph {
    const char *name;
    struct bytes message;
    struct named_graph *older;
};

static const struct bytes *named_graph(const struct text_model *model, const char *name) {
    for (const struct named_graph *graph = model->graphs; graph; graph = graph->older) {
        if (strcmp(graph->name, name) == 0) {
            return &graph->message;
        }
    }
    abort();
}

static struct bytes attribute(struct text_model *model, const char *name, const char *text) {
    enum {
        FLOAT = 1,
        INT,
        STRING,
        TENSOR,
        GRAPH,
        FLOATS,
        INTS
    };
    struct bytes message = {0};
    put_text(&message, 1, name);
    if (*text == '@') {
        put_text(&message, 21, text + 1);
        return message;
    }
    if (*text == '%') {
        const struct bytes *graph = named_graph(model, text + 1);
        put_bytes(&message, 6, graph->data, graph->size);
        put_integer(&message, 20, GRAPH);
        return message;
    }
    const bool list = *text == '[', real = strchr(text, '.') != NULL;
    int type = real ? FLOAT : INT;
    if (strchr(text, ':')) {
        type = TENSOR;
        put_message(&message, 5, read_tensor(model, "", text, NULL));
    } else if (isalpha((unsigned char)*text)) {
        type = STRING;
        put_text(&message, 4, text);
    }
    for (text += list; type <= INT && *text && *text != ']'; text += *text == ',') {
        if (real) {
            put_float(&message, list ? 7 : 2, strtof(text, NULL));
        } else {
            put_integer(&message, list ? 8 : 3, strtoll(text, NULL, 10));
        }
        text += strcspn(text, ",]");
    }
    put_integer(&message, 20, list ? type + FLOATS - FLOAT : type);
    return message;
}

/* The main graph, a subgraph or a function, while it is being written. */
struct block {
    struct bytes message, imports;
    enum {
        MAIN_GRAPH,
        SUBGRAPH,
        FUNCTION
    } kind;
};

static unsigned node_field(const struct block *block) {
    return block->kind == FUNCTION ? 7 : 1;
}

/* A function has no initializers, so it gets a Constant node. */
static void put_constant(struct text_model *model, struct block *block, const char *name,
                         const char *tensor) {
    if (block->kind != FUNCTION) {
        put_message(&block->message, 5, read_tensor(model, name, tensor, &model->constants));
        return;
    }
    struct bytes node = {0};
    put_text(&node, 2, name);
    put_text(&node, 4, "Constant");
    put_message(&node, 5, attribute(model, "value", tensor));
    put_message(&block->message, node_field(block), node);
}

/* A function's heading reads like a node, but has other numbers for its fields. */
struct node_fields {
    unsigned inputs, outputs, attributes, domain, overload;
};

static void put_words(struct text_model *model, struct block *block, struct bytes *message,
                      struct node_fields fields, char **rest) {
    unsigned field = fields.inputs;
    for (char *word; (word = strtok_r(NULL, " ", rest));) {
        char *value = strchr(word, '=');
        if (strcmp(word, "->") == 0) {
            field = fields.outputs;
        } else if (strncmp(word, "domain=", 7) == 0) {
            put_text(message, fields.domain, word + 7);
        } else if (strncmp(word, "overload=", 9) == 0) {
            put_text(message, fields.overload, word + 9);
        } else if (value) {
            *value++ = '\0';
            put_message(message, fields.attributes, attribute(model, word, value));
        } else if (strchr(word, ':')) {
            char name[32];
            snprintf(name, sizeof name, "constant%zu", model->block_count);
            put_constant(model, block, name, word);
            put_text(message, field, name);
        } else {
            put_text(message, field, strcmp(word, "-") == 0 ? "" : word);
        }
    }
}

static void put_node(struct text_model *model, struct block *block, const char *op, char **rest) {
    struct bytes node = {0};
    put_text(&node, 4, op);
    put_words(model, block, &node, (struct node_fields){1, 2, 5, 7, 8}, rest);
    put_message(&block->message, node_field(block), node);
}

static const char *next_word(char **rest, const char *absent) {
    const char *word = strtok_r(NULL, " ", rest);
    return word ? word : absent;
}

static void put_import(struct block *block, const char *version) {
    struct bytes import = {0};
    put_integer(&import, 2, strtoll(version, NULL, 10));
    const bool function = block->kind == FUNCTION;
    put_message(function ? &block->message : &block->imports, function ? 9 : 8, import);
}

static void put_declaration(struct text_model *model, struct block *block, const char *keyword,
                            char **rest) {
    const char *name = next_word(rest, ""), *tensor = next_word(rest, ":");
    if (strcmp(keyword, "opset") == 0) {
        put_import(block, name);
    } else if (strcmp(keyword, "sparse") == 0) {
        struct bytes sparse = {0};
        put_message(&sparse, 1, read_tensor(model, name, tensor, NULL));
        put_message(&block->message, 15, sparse);
    } else if (strcmp(keyword, "constant") == 0) {
        put_constant(model, block, name, tensor);
    } else {
        const bool input = strcmp(keyword, "input") == 0;
        assert_true(input || strcmp(keyword, "output") == 0);
        struct tensors *list = input ? &model->inputs : &model->outputs;
        free(read_tensor(model, name, tensor, block->kind == MAIN_GRAPH ? list : NULL).data);
        put_message(&block->message, input ? 11 : 12,
                    value_info(name, read_type(tensor).number, next_word(rest, dims_of(tensor))));
    }
}

/* Reads up to `end`, or to the end of the text. NOLINTNEXTLINE(misc-no-recursion) */
static void put_statements(struct text_model *model, struct block *block, char **text) {
    for (char *statement, *rest; (statement = strsep(text, ";"));) {
        const char *keyword = strtok_r(statement, " ", &rest);
        if (!keyword) {
            continue;
        }
        if (strcmp(keyword, "end") == 0) {
            return;
        }
        if (strcmp(keyword, "graph") == 0) {
            struct block inner = {.kind = SUBGRAPH};
            struct named_graph *graph = keep(model, malloc(sizeof *graph));
            const char *name = keep(model, strdup(next_word(&rest, "")));
            put_statements(model, &inner, text);
            keep(model, inner.message.data);
            *graph = (struct named_graph){name, inner.message, model->graphs};
            model->graphs = graph;
        } else if (strcmp(keyword, "function") == 0) {
            struct block inner = {.kind = FUNCTION};
            put_text(&inner.message, 1, next_word(&rest, ""));
            put_words(model, &inner, &inner.message, (struct node_fields){4, 5, 11, 10, 13}, &rest);
            put_statements(model, &inner, text);
            put_message(&model->file, 25, inner.message);
        } else if (isupper((unsigned char)*keyword)) {
            put_node(model, block, keyword, &rest);
        } else {
            put_declaration(model, block, keyword, &rest);
        }
    }
}

struct text_model text_model(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);

    struct text_model model = {0};
    struct block graph = {.kind = MAIN_GRAPH};
    put_integer(&model.file, 1, 9);
    put_statements(&model, &graph, &(char *){text});
    free(text);
    if (!graph.imports.size) {
        put_import(&graph, "21");
    }
    put_message(&model.file, 7, graph.message);
    append(&model.file, graph.imports.data, graph.imports.size);
    free(graph.imports.data);
    return model;
}

struct bytes text_tensor(const char *name, const char *text) {
    struct text_model owner = {0};
    const struct bytes message = read_tensor(&owner, name, text, NULL);
    release_text_model(&owner);
    return message;
}

void release_text_model(struct text_model *model) {
    for (size_t i = 0; i < model->block_count; i++) {
        free(model->blocks[i]);
    }
    free(model->blocks);
    free(model->file.data);
}
