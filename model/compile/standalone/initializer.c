#include "model/compile/standalone/initializer.h"

#include "model/compile/text.h"

#include <inttypes.h>

enum {
    LINE_WIDTH = 100,
    INDENT = 4
};

static bool is_compound(const struct layout *layout) {
    return layout->kind == LAYOUT_ARRAY || layout->kind == LAYOUT_STRUCT;
}

static size_t part_count(const struct layout *layout) {
    return layout->element ? layout->bytes / layout->element->bytes : layout->fields.count;
}

/* An array's elements have no names. */
static struct field part_of(const struct layout *layout, size_t index) {
    return layout->element ? (struct field){NULL, index * layout->element->bytes, layout->element}
                           : layout->fields.items[index];
}

/* Null if the field is no named pointer. */
static const char *pointer_named(const struct initializer *self, struct field field) {
    for (const struct named_pointer *row = self->pointers; row && row->field; row++) {
        if (field.layout->kind == LAYOUT_POINTER && field.name &&
            same_text(row->field, field.name)) {
            return row->expression;
        }
    }
    return NULL;
}

/* Whatever the padding holds. `whole` is the struct or array that has the field. */
static bool is_zero(const struct initializer *self, struct field field, const char *whole) {
    const struct layout *layout = field.layout;
    const char *data = whole + field.offset;
    bool zero = !pointer_named(self, field);
    for (size_t i = 0; zero && i < (is_compound(layout) ? part_count(layout) : layout->bytes);
         i++) {
        zero = is_compound(layout) ? is_zero(self, part_of(layout, i), data) : data[i] == 0;
    }
    return zero;
}

uint64_t hash_fields(uint64_t hash, const struct layout *layout, const char *data) {
    if (!is_compound(layout)) {
        return hash_number(hash, (uint64_t)read_integer(data, layout->bytes, false));
    }
    for (size_t i = 0; i < part_count(layout); i++) {
        const struct field part = part_of(layout, i);
        hash = hash_fields(hash, part.layout, data + part.offset);
    }
    return hash;
}

/* Below 2^32, or else so near SIZE_MAX that it stands for a negative number, or else too large. */
static const char *size_text(struct initializer *self, size_t size) {
    const size_t below_zero = 0 - size;
    if (below_zero > 0 && below_zero <= (sizeof size > 4 ? INT32_MAX : INT16_MAX)) {
        return size == SIZE_MAX ? "SIZE_MAX" : PRINTED(self->space, "(size_t)-%zu", below_zero);
    }
    self->needs_64_bits |= (uint64_t)size >> 32 != 0;
    return PRINTED(self->space, "%zu%s", size, size > INT32_MAX ? "U" : "");
}

static const char *enumerator_text(const struct initializer *self, const struct layout *layout,
                                   int64_t value) {
    for (size_t i = 0; i < layout->enumerators.count; i++) {
        if (layout->enumerators.items[i].value == value) {
            return layout->enumerators.items[i].entity->printed_name;
        }
    }
    return PRINTED(self->space, "%" PRId64, value);
}

static const char *value_text(struct initializer *self, struct field field, const char *data) {
    const struct layout *layout = field.layout;
    char text[NUMBER_TEXT_BYTES];
    const int64_t value = read_integer(data, layout->bytes, layout->kind != LAYOUT_UNSIGNED);
    switch (layout->kind) {
    case LAYOUT_BOOL:
        return value ? "true" : "false";
    case LAYOUT_SIZE:
        return size_text(self, (size_t)value);
    case LAYOUT_FLOAT:
        return PRINTED(self->space, "%s", format_real(text, data, layout->bytes));
    case LAYOUT_ENUM:
        return enumerator_text(self, layout, value);
    case LAYOUT_POINTER:
        if (!pointer_named(self, field)) {
            give_up(self->space, "a plan holds a pointer, %s",
                    field.name ? field.name : "in an array");
        }
        return pointer_named(self, field);
    default:
        self->needs_64_bits |=
            layout->kind == LAYOUT_DIFFERENCE && (value < INT32_MIN || value > INT32_MAX);
        return PRINTED(self->space, "%s",
                       format_integer(text, value, layout->kind != LAYOUT_UNSIGNED));
    }
}

static void start_line(struct initializer *self, size_t depth) {
    fprintf(self->stream, "\n%*s", (int)(depth * INDENT), "");
    self->column = depth * INDENT;
}

/* Puts a space before it, or a new line if it doesn't fit. */
static void write_word(struct initializer *self, const char *word, size_t depth) {
    if (self->column + 1 + strlen(word) > LINE_WIDTH) {
        start_line(self, depth);
    } else {
        fputc(' ', self->stream);
        self->column++;
    }
    fputs(word, self->stream);
    self->column += strlen(word);
}

void write_initializer(struct initializer *self, const struct layout *layout, const void *data,
                       size_t depth) {
    const char *bytes = data;
    size_t count = part_count(layout);
    while (count > 0 && is_zero(self, part_of(layout, count - 1), bytes)) {
        count--;
    }
    fputs(count ? "{" : "{0", self->stream);
    self->column = LINE_WIDTH;
    for (size_t i = 0; i < count; i++) {
        const struct field part = part_of(layout, i);
        const char *label = part.name                  ? PRINTED(self->space, ".%s = ", part.name)
                            : is_compound(part.layout) ? PRINTED(self->space, "[%zu] = ", i)
                                                       : "";
        if (label[0] && is_zero(self, part, bytes)) {
            continue;
        }
        if (is_compound(part.layout)) {
            start_line(self, depth + 1);
            fputs(label, self->stream);
            write_initializer(self, part.layout, bytes + part.offset, depth + 1);
            fputc(',', self->stream);
            self->column = LINE_WIDTH;
        } else {
            write_word(
                self,
                PRINTED(self->space, "%s%s,", label, value_text(self, part, bytes + part.offset)),
                depth + 1);
        }
    }
    start_line(self, depth);
    fputc('}', self->stream);
}
