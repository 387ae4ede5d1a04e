/* The text form of a shape: 1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1 */
#include "dispatch/shape_text.h"

#include "core/error.h"
#include "core/size.h"
#include "core/text.h"
#include "dispatch/quantized.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_NUMBERS = 4
};

#define USUAL_LEAK 0.01F /* ONNX's default for LeakyRelu */

#define AT(member) offsetof(convoy_conv_shape, member)

/* Fewer numbers than members repeat: "p=1x2" pads 1, 2, 1 and 2. */
static const struct field {
    char key;
    bool required;
    const char *forms;
    size_t count;
    size_t members[MOST_NUMBERS];
} fields[] = {
    {'k', true, "k=OUTPUT_CHANNELS", 1, {AT(out_channels)}},
    {'f', true, "f=SIZE or f=HxW", 2, {AT(filter_height), AT(filter_width)}},
    {'s', false, "s=STRIDE or s=YxX", 2, {AT(stride_y), AT(stride_x)}},
    {'p',
     false,
     "p=PADDING, p=YxX or p=TxLxBxR",
     4,
     {AT(pad_top), AT(pad_left), AT(pad_bottom), AT(pad_right)}},
    {'d', false, "d=DILATION or d=YxX", 2, {AT(dilation_y), AT(dilation_x)}},
    {'g', false, "g=GROUPS", 1, {AT(groups)}},
};

/* Moves past `symbol` and the blanks around it, if it comes next. */
static bool take(const char **text, const char *symbol) {
    const char *next = convoy_skip_blanks(*text);
    if (strncmp(next, symbol, strlen(symbol)) != 0) {
        return false;
    }
    *text = convoy_skip_blanks(next + strlen(symbol));
    return true;
}

/* Reads "AxBx..." up to a comma or the end. Returns how many numbers, or 0 if it is malformed. */
static size_t read_numbers(const char **text, size_t numbers[MOST_NUMBERS]) {
    size_t count = 0;
    do {
        if (count == MOST_NUMBERS || !convoy_read_size(text, &numbers[count++])) {
            return 0;
        }
    } while (take(text, "x") || take(text, "X") || take(text, "\xC3\x97" /* the times sign */));
    *text = convoy_skip_blanks(*text);
    return **text == ',' || **text == '\0' ? count : 0;
}

static int length_of(const char *item) {
    return (int)size_min(strcspn(item, ","), CONVOY_SHAPE_TEXT_BYTES);
}

/* Moves past `word`, in any letter case, if it is the whole name of the next item. */
static bool take_word(const char **text, const char *word) {
    const char *next = *text;
    while (*word && ascii_lower(*next) == *word) {
        next++;
        word++;
    }
    next = convoy_skip_blanks(next);
    if (*word || (*next != ',' && *next != '=' && *next != '\0')) {
        return false;
    }
    *text = next;
    return true;
}

static const char *activation_name(unsigned kind) {
    const struct activation_facts *facts = convoy_activation_facts((convoy_activation)kind);
    return facts ? facts->name : NULL;
}

static convoy_activation take_activation(const char **text) {
    for (unsigned kind = 1; activation_name(kind); kind++) {
        if (take_word(text, activation_name(kind))) {
            return (convoy_activation)kind;
        }
    }
    return CONVOY_ACTIVATION_NONE;
}

static convoy_status read_pool(const char **text, const char *item, convoy_conv_options *fusion) {
    size_t sizes[MOST_NUMBERS];
    const size_t count = take(text, "=") ? read_numbers(text, sizes) : 0;
    if (count == 0 || count > 2 || sizes[0] == 0 || sizes[count - 1] == 0) {
        return FAIL(CONVOY_INVALID, "\"%.*s\" should be pool=SIZE or pool=HxW, from 1 up",
                    length_of(item), item);
    }
    fusion->pool_height = sizes[0];
    fusion->pool_width = sizes[count - 1];
    return CONVOY_OK;
}

/* Returns whether it was set already. */
static bool set_flag(bool *flag) {
    const bool was_set = *flag;
    *flag = true;
    return was_set;
}

/* Leaves `*text` where it is, unless the next item is fusion or the type. */
static convoy_status read_fusion(const char **text, struct conv_description *description) {
    convoy_conv_options *fusion = &description->fusion;
    const char *item = *text;
    const convoy_activation activation = take_activation(text);
    const bool relu6 = !activation && take_word(text, "relu6");
    bool repeated = false, only_type = false;
    if (activation) {
        repeated = fusion->activation;
        fusion->activation = activation;
        fusion->activation_alpha = activation == CONVOY_ACTIVATION_LEAKY_RELU ? USUAL_LEAK : 0;
    } else if (relu6 || take_word(text, "relu")) {
        repeated = set_flag(&fusion->clamp);
        fusion->clamp_max = relu6 ? 6 : INFINITY;
    } else if (take_word(text, "residual")) {
        repeated = set_flag(&fusion->residual);
    } else if (take_word(text, "table")) {
        repeated = set_flag(&description->form.has_table);
    } else if (take_word(text, "rescale")) {
        repeated = set_flag(&description->form.rounds_twice);
    } else if (take_word(text, "wide")) {
        repeated = set_flag(&description->form.wide_weights);
    } else if (take_word(text, "pool")) {
        repeated = fusion->pool_height > 0;
        TRY(read_pool(text, item, fusion));
    } else if (take_word(text, "int8")) {
        repeated = description->type == ELEMENT_INT8;
        description->type = ELEMENT_INT8;
        only_type = true;
    }
    description->has_fusion |= *text != item && !only_type;
    if (repeated || (*text != item && **text == '=')) {
        return FAIL(CONVOY_INVALID, "\"%.*s\" %s", length_of(item), item,
                    repeated ? "is the second of its kind" : "takes no value");
    }
    return CONVOY_OK;
}

static convoy_status fail_unknown_item(const char *item, bool fusion_allowed) {
    convoy_set_error("\"%.*s\" is none of k=, f=, s=, p=, d= and g=%s", length_of(item), item,
                     fusion_allowed ? ", nor of int8, pool=, residual, relu, relu6" : "");
    for (unsigned kind = 1; fusion_allowed && activation_name(kind); kind++) {
        convoy_list_in_error(kind, activation_name(kind));
    }
    return CONVOY_INVALID;
}

static convoy_status read_field(const char **text, bool *seen, bool fusion_allowed,
                                convoy_conv_shape *shape) {
    const char *item = *text;
    const int item_length = length_of(item);
    size_t index = 0;
    while (index < COUNT_OF(fields) && fields[index].key != ascii_lower(*item)) {
        index++;
    }
    *text = item + 1;
    if (index == COUNT_OF(fields) || !take(text, "=")) {
        return fail_unknown_item(item, fusion_allowed);
    }
    const struct field *field = &fields[index];
    if (seen[index]) {
        return FAIL(CONVOY_INVALID, "%c= is given twice", field->key);
    }
    seen[index] = true;

    size_t numbers[MOST_NUMBERS];
    const size_t count = read_numbers(text, numbers);
    if (count == 0 || field->count % count != 0) {
        return FAIL(CONVOY_INVALID, "\"%.*s\" should be %s", item_length, item, field->forms);
    }
    for (size_t i = 0; i < field->count; i++) {
        if (numbers[i % count] == 0 && field->key != 'p') {
            return FAIL(CONVOY_INVALID, "\"%.*s\" must be at least 1", item_length, item);
        }
        memcpy((char *)shape + field->members[i], &numbers[i % count], sizeof(size_t));
    }
    return CONVOY_OK;
}

static convoy_status read_items(const char *text, bool fusion_allowed,
                                struct conv_description *description) {
    size_t input[MOST_NUMBERS];
    text = convoy_skip_blanks(text);
    if (read_numbers(&text, input) != MOST_NUMBERS) {
        return FAIL(CONVOY_INVALID, "it should start with NxCxHxW, as in 1x8x14x14,k=16,f=5x5,p=2");
    }
    convoy_conv_shape read = {
        .batch = input[0], .channels = input[1], .height = input[2], .width = input[3]};
    bool seen[COUNT_OF(fields)] = {false};
    while (take(&text, ",")) {
        const char *item = text;
        if (fusion_allowed) {
            TRY(read_fusion(&text, description));
        }
        if (text == item && *text != ',' && *text != '\0') {
            TRY(read_field(&text, seen, fusion_allowed, &read));
        }
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].required && !seen[i]) {
            return FAIL(CONVOY_INVALID, "%s is missing", fields[i].forms);
        }
    }
    const struct quantized_form *form = &description->form;
    if (description->type != ELEMENT_INT8 &&
        (form->has_table || form->rounds_twice || form->wide_weights)) {
        return FAIL(CONVOY_INVALID, "table, rescale and wide go only with int8");
    }
    struct conv_request request;
    TRY(convoy_make_request(&read, &description->fusion, &request));
    description->shape = request.problem.shape;
    return CONVOY_OK;
}

static convoy_status read_text(const char *text, bool fusion_allowed,
                               struct conv_description *description) {
    *description = (struct conv_description){.fusion.size = sizeof description->fusion};
    const convoy_status status = read_items(text, fusion_allowed, description);
    return status == CONVOY_OK ? status
                               : FAIL(status, "shape \"%s\": %s", text, convoy_last_error());
}

convoy_status convoy_read_conv_text(const char *text, struct conv_description *description) {
    return read_text(text, true, description);
}

convoy_status convoy_described_request(const struct conv_description *description,
                                       struct conv_request *request) {
    convoy_conv_options options = description->fusion;
    if (description->type == ELEMENT_FLOAT32) {
        return convoy_make_request(&description->shape, &options, request);
    }
    struct quantized_form form = description->form;
    form.has_table |= options.activation != CONVOY_ACTIVATION_NONE;
    options.activation = CONVOY_ACTIVATION_NONE;
    options.clamp = false;
    TRY(convoy_make_request(&description->shape, &options, request));
    return convoy_quantize_request(request, form);
}

convoy_status convoy_conv_shape_parse(const char *text, convoy_conv_shape *shape) {
    if (!text || !shape) {
        return FAIL(CONVOY_INVALID, "convoy_conv_shape_parse: %s is null", text ? "shape" : "text");
    }
    struct conv_description description;
    TRY(read_text(text, false, &description));
    *shape = description.shape;
    return CONVOY_OK;
}

/* Writes ",s=2" where the numbers agree and ",s=2x1" where they don't. Returns the length. */
static size_t write_field(const struct field *field, const convoy_conv_shape *shape, char *text,
                          size_t room) {
    size_t numbers[MOST_NUMBERS] = {0};
    bool abbreviate = field->key != 'f';
    for (size_t i = 0; i < field->count; i++) {
        memcpy(&numbers[i], (const char *)shape + field->members[i], sizeof(size_t));
        if (!field->required && field->key != 'p') {
            numbers[i] = size_max(numbers[i], 1);
        }
        abbreviate &= numbers[i] == numbers[0];
    }
    size_t length = (size_t)snprintf(text, room, ",%c=%zu", field->key, numbers[0]);
    for (size_t i = 1; i < field->count && !abbreviate; i++) {
        length += (size_t)snprintf(text + length, room - length, "x%zu", numbers[i]);
    }
    return length;
}

char *convoy_conv_shape_format(const convoy_conv_shape *shape, char text[CONVOY_SHAPE_TEXT_BYTES]) {
    size_t length = (size_t)snprintf(text, CONVOY_SHAPE_TEXT_BYTES, "%zux%zux%zux%zu", shape->batch,
                                     shape->channels, shape->height, shape->width);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        length += write_field(&fields[i], shape, text + length, CONVOY_SHAPE_TEXT_BYTES - length);
    }
    return text;
}
