/* List files. A SHAPE has commas of its own, so no one delimiter is guessed for the whole file.
 * Until a header settles it, each row is split by the first under which it makes sense. */
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/text.h"
#include "study/decode.h"
#include "study/layers/columns.h"

#include <stdio.h>
#include <string.h>

static const char delimiters[] = "\t;, ";

struct reader {
    struct layer_list *list;
    const char *source;
    size_t first_layer;
    const char *next;
    size_t line;
    char delimiter; /* the header's, or 0 */
    struct columns columns;
    size_t doubtful_line; /* taken for a title, though it has several cells */
    const char *bad_row;  /* the first that is no layer, and no title unless a header follows */
    size_t bad_line;
    struct cells row;
};

static bool has_layers(const struct reader *reader) {
    return reader->list->count > reader->first_layer;
}

static void warn(const struct reader *reader, size_t line, const char *what, const char *which) {
    if (reader->list->log) {
        convoy_log(reader->list->log, CONVOY_LOG_WARNING, "%s, line %zu: %s%.60s", reader->source,
                   line, what, which);
    }
}

/* How many sizes it starts with, if nothing else precedes a comma: 4 in a SHAPE. */
static size_t leading_sizes(const char *cell) {
    size_t sizes = (*cell >= '0' && *cell <= '9') || *cell == '{';
    for (; sizes && *cell && *cell != ','; cell++) {
        if (*cell == '{') {
            cell += strcspn(cell, "}") - !strchr(cell, '}');
        } else if (strchr("xX\x97", *cell)) { /* the last ends the times sign */
            sizes++;
        } else if (!strchr("0123456789hH \xC3\xC2\xA0", *cell)) {
            return 0;
        }
    }
    return sizes;
}

/* The last cell that holds a layer, since a name may look like one. */
static size_t find_layer_cell(const struct cells *row) {
    for (size_t i = row->count; i > 0; i--) {
        const char *cell = row->at[i - 1];
        const bool is_unsplit = cell[strcspn(cell, ";\"#")] == ';';
        if (!is_unsplit && (leading_sizes(cell) == 4 || convoy_is_descriptor(cell))) {
            return i - 1;
        }
    }
    return NO_COLUMN;
}

static bool ends_with_items(const char *shape, const char *items) {
    const size_t length = strlen(shape), tail = strlen(items);
    return length > tail && shape[length - tail - 1] == ',' &&
           strcasecmp(shape + length - tail, items) == 0;
}

/* The cells from `first` up to `end` are one layer, which its commas may have split. `fusion` is
 * another cell, or empty. A study's own CSV has it in the SHAPE as well. */
static convoy_status add_cells(struct reader *reader, const char *name, size_t first, size_t end,
                               const char *fusion) {
    const struct cells *row = &reader->row;
    char text[ROW_BYTES] = "";
    for (size_t i = first, used = 0; i < end && *cell_at(row, i) != '#'; i++) {
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", i > first ? "," : "",
                                 cell_at(row, i));
    }
    const bool is_descriptor = convoy_is_descriptor(text); /* whose own name may hold a # */
    const size_t length = is_descriptor ? strlen(text) : strcspn(text, "#");
    text[length] = '\0';
    if (*fusion && !ends_with_items(text, fusion)) {
        snprintf(text + length, sizeof text - length, ",%s", fusion);
    }
    return is_descriptor ? convoy_add_descriptor(reader->list, name, text)
                         : convoy_add_sweep(reader->list, name, text);
}

/* The name is the first cell before the layer's. Later cells continue the SHAPE if they can. */
static convoy_status add_without_header(struct reader *reader, size_t cell) {
    const struct cells *row = &reader->row;
    const size_t count_before = reader->list->count;
    size_t first = 0;
    while (first < cell && !*row->at[first]) {
        first++;
    }
    const char *name = first < cell ? row->at[first] : NULL, *next = cell_at(row, cell + 1);
    const convoy_status status = add_cells(reader, name, cell, row->count, "");
    if (status != CONVOY_INVALID || reader->list->count > count_before ||
        !convoy_is_whole_layer(row->at[cell]) || !*next || strchr(next, '=')) {
        return status;
    }
    if (name) {
        warn(reader, reader->line, "ignoring ", next);
    }
    return add_cells(reader, name ? name : next, cell, cell + 1, "");
}

static convoy_status add_numbers(struct reader *reader, const struct columns *columns) {
    const char *name = cell_at(&reader->row, columns->at[COLUMN_NAME]);
    if (convoy_is_word(name, "total") || convoy_is_word(name, "sum")) {
        warn(reader, reader->line, "ignoring the row ", name);
        return CONVOY_OK;
    }
    char shape[TYPED_SHAPE_BYTES];
    TRY(convoy_join_columns(&reader->row, columns, shape));
    return convoy_add_sweep(reader->list, name, shape);
}

/* The cell under a heading, once the SHAPE's commas have pushed the later ones along. */
static const char *cell_under(const struct reader *reader, size_t column, size_t pushed) {
    const bool is_later = column != NO_COLUMN && column > reader->columns.at[COLUMN_SHAPE];
    return cell_at(&reader->row, is_later ? column + pushed : column);
}

static convoy_status add_under_header(struct reader *reader) {
    const struct cells *row = &reader->row;
    const struct columns *columns = &reader->columns;
    const size_t first = columns->at[COLUMN_SHAPE];
    if (first == NO_COLUMN) {
        return add_numbers(reader, columns);
    }
    size_t pushed = 0;
    if (!convoy_is_whole_layer(cell_at(row, first))) {
        /* Unquoted, it takes the cells that the later columns leave over. */
        pushed = row->count > columns->count ? row->count - columns->count : 0;
        while (strchr(cell_at(row, first + pushed + 1), '=')) { /* their last ones are empty */
            pushed++;
        }
    }
    const char *stray = cell_under(reader, columns->count, pushed);
    if (*stray && *stray != '#') {
        warn(reader, reader->line, "ignoring a cell that has no heading: ", stray);
    }
    return add_cells(reader, cell_under(reader, columns->at[COLUMN_NAME], pushed), first,
                     first + pushed + 1, cell_under(reader, columns->at[COLUMN_FUSION], pushed));
}

static void adopt_header(struct reader *reader, char delimiter, const struct columns *columns) {
    reader->delimiter = delimiter;
    reader->columns = *columns;
    reader->doubtful_line = 0;
    reader->bad_row = NULL;
    for (size_t i = 0; columns->at[COLUMN_SHAPE] == NO_COLUMN && i < reader->row.count; i++) {
        bool is_used = !*reader->row.at[i];
        for (enum column column = 0; column < COLUMN_COUNT; column++) {
            is_used |= columns->at[column] == i;
        }
        if (!is_used) {
            warn(reader, reader->line, "ignoring the column ", reader->row.at[i]);
        }
    }
}

static bool is_comment(const struct cells *row) {
    return *cell_at(row, 0) == '#';
}

/* Sets `*understood` if the row makes sense when it is split by this delimiter. */
static convoy_status try_delimiter(struct reader *reader, char delimiter, bool *understood) {
    struct cells *row = &reader->row;
    struct columns columns;
    *understood = false;
    if (convoy_split_row(reader->next, delimiter, row)) {
        return CONVOY_OK;
    }
    const size_t cell = find_layer_cell(row);
    *understood = true;
    if (cell != NO_COLUMN && !is_comment(row)) {
        return add_without_header(reader, cell);
    }
    /* A sentence in a comment or a title may have the word "shape". */
    if (convoy_read_header(row, &columns) &&
        (columns.at[COLUMN_SHAPE] == NO_COLUMN || (delimiter != ' ' && !is_comment(row)))) {
        adopt_header(reader, delimiter, &columns);
        return CONVOY_OK;
    }
    if (!is_comment(row) && convoy_assume_header(row, &columns)) {
        return add_numbers(reader, &columns);
    }
    *understood = false;
    return CONVOY_OK;
}

/* Whether the line has what few titles do: an item of a SHAPE, three sizes in a row, many cells of
 * numbers, or an option of benchdnn's. */
static bool resembles_a_layer(const char *line) {
    const size_t length = strcspn(line, "\r\n"), most_numbers = 4;
    size_t sizes = 0, numbers = 0;
    bool after_digit = false, has_item = false;
    for (size_t i = 0; i < length && sizes < 2; i++) {
        const bool is_digit = line[i] >= '0' && line[i] <= '9';
        sizes = is_digit ? sizes : after_digit && ascii_lower(line[i]) == 'x' ? sizes + 1 : 0;
        numbers += is_digit && i > 0 && strchr("\t;,", line[i - 1]);
        has_item |= strchr("kKfF", line[i]) && *convoy_skip_blanks(line + i + 1) == '=';
        after_digit = is_digit;
    }
    const bool is_option = strncmp(line, "--", 2) == 0 && line[2] >= 'a' && line[2] <= 'z';
    return sizes == 2 || numbers > most_numbers || has_item || is_option;
}

/* Above a header, any text is a title. So a line that resembles a layer is judged later. */
static void skip_title(struct reader *reader) {
    const char *line = reader->next;
    const size_t length = strcspn(line, "\r\n"), cell = strcspn(line, "\t;,\r\n");
    if (!reader->bad_row && (has_layers(reader) || resembles_a_layer(line))) {
        reader->bad_row = line;
        reader->bad_line = reader->line;
    }
    if (*line != '"' && cell + strspn(line + cell, delimiters) < length) {
        reader->doubtful_line = reader->line;
    }
}

static convoy_status fail_bad_row(const struct reader *reader) {
    return FAIL(CONVOY_INVALID,
                "%s, line %zu: \"%.*s\" is not a layer. A row is a name and a SHAPE, as in: "
                "conv1, 1x8x14x14,k=16,f=3",
                reader->source, reader->bad_line,
                (int)size_min(strcspn(reader->bad_row, "\r\n"), 200), reader->bad_row);
}

static bool is_empty_line(const char *line) {
    line = line + strspn(line, "\t;, \"");
    return !*line || *line == '\r' || *line == '\n';
}

static void skip_line(struct reader *reader) {
    const char *end = reader->next + strcspn(reader->next, "\r\n");
    reader->row.end = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    reader->row.lines = 1;
}

static convoy_status read_under_header(struct reader *reader) {
    const char *fault = convoy_split_row(reader->next, reader->delimiter, &reader->row);
    if (fault) {
        return FAIL(CONVOY_INVALID, "%s", fault);
    }
    struct columns again;
    if (convoy_read_header(&reader->row, &again)) { /* of a second list, pasted below */
        adopt_header(reader, reader->delimiter, &again);
        return CONVOY_OK;
    }
    return reader->row.count && !is_comment(&reader->row) ? add_under_header(reader) : CONVOY_OK;
}

/* Leaves the row's end and its count of lines in `reader->row`. */
static convoy_status read_row(struct reader *reader) {
    const bool comment = reader->next[strspn(reader->next, " \"")] == '#';
    if (is_empty_line(reader->next) || (comment && reader->delimiter)) {
        skip_line(reader);
        return CONVOY_OK;
    }
    if (reader->delimiter) {
        return read_under_header(reader);
    }
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        bool understood;
        TRY(try_delimiter(reader, *delimiter, &understood));
        if (understood) {
            return CONVOY_OK;
        }
    }
    skip_line(reader);
    if (!comment) {
        skip_title(reader);
    }
    return CONVOY_OK;
}

/* A study's own CSV has a row for each kernel. */
static void drop_repeat(struct reader *reader, size_t count_before) {
    struct layer_list *list = reader->list;
    if (list->count == count_before + 1 && count_before > reader->first_layer) {
        const struct listed_layer *last = &list->layers[count_before];
        if (strcmp(last->name, last[-1].name) == 0 && strcmp(last->text, last[-1].text) == 0) {
            convoy_release(last->name);
            list->count--;
        }
    }
}

static convoy_status read_rows(struct reader *reader) {
    for (; *reader->next; reader->next = reader->row.end, reader->line += reader->row.lines) {
        const size_t count_before = reader->list->count;
        reader->next += strncmp(reader->next, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; /* byte-order mark */
        const convoy_status status = read_row(reader);
        if (reader->bad_row && (status != CONVOY_OK || has_layers(reader))) {
            return fail_bad_row(reader);
        }
        if (status != CONVOY_OK) {
            return FAIL(status, "%s, line %zu: %s", reader->source, reader->line,
                        convoy_last_error());
        }
        drop_repeat(reader, count_before);
    }
    if (!has_layers(reader)) {
        return reader->bad_row ? fail_bad_row(reader)
                               : FAIL(CONVOY_INVALID, "%s lists no layers", reader->source);
    }
    if (reader->doubtful_line) {
        warn(reader, reader->doubtful_line, "taken for a title, since it holds no layer", "");
    }
    return CONVOY_OK;
}

static convoy_status decode(const char *source, const char *bytes, size_t size, char *text) {
    if (!convoy_decode_text(bytes, size, text)) {
        return FAIL(CONVOY_INVALID,
                    "%s is not text in UTF-8: save a list as CSV, or name a model .onnx", source);
    }
    return CONVOY_OK;
}

convoy_status convoy_read_layer_list(struct layer_list *list, const char *source, const void *bytes,
                                     size_t size) {
    char *text = convoy_allocate(size_add(size, 1), 2);
    struct reader *reader = convoy_allocate(1, sizeof *reader);
    convoy_status status =
        text && reader ? decode(source, bytes, size, text) : FAIL_OUT_OF_MEMORY();
    if (status == CONVOY_OK) {
        reader->list = list;
        reader->source = source;
        reader->first_layer = list->count;
        reader->next = text;
        reader->line = 1;
        status = read_rows(reader);
    }
    convoy_release(reader);
    convoy_release(text);
    return status;
}
