#include "study/layers/cells.h"

#include "core/text.h"

#include <string.h>

struct splitter {
    const char *next;
    char delimiter;
    struct cells *cells;
    size_t used;
};

/* Of LF, CRLF or CR. */
static size_t line_end_length(const char *text) {
    return text[0] == '\r' ? 1 + (text[1] == '\n') : text[0] == '\n';
}

static bool ends_row(const char *text) {
    return !*text || line_end_length(text);
}

/* A row that is too long is cut short here, and refused afterwards. */
static void keep(struct splitter *splitter, char character) {
    if (splitter->used < ROW_BYTES - 1) {
        splitter->cells->text[splitter->used++] = character;
    }
}

static bool read_quoted(struct splitter *splitter) {
    for (const char *next = splitter->next + 1; *next; next++) {
        if (*next == '"' && *++next != '"') {
            splitter->next = next;
            return true;
        }
        splitter->cells->lines += line_end_length(next) == 1;
        keep(splitter, *next);
    }
    return false;
}

static bool closes_on_this_line(const char *brace) {
    return brace[1 + strcspn(brace + 1, "{}\r\n")] == '}';
}

static bool read_cell(struct splitter *splitter) {
    while (*splitter->next == ' ' && splitter->delimiter != ' ') {
        splitter->next++;
    }
    if (*splitter->next == '"' && !read_quoted(splitter)) {
        return false;
    }
    bool in_braces = false;
    for (; !ends_row(splitter->next); splitter->next++) {
        const char character = *splitter->next;
        if (character == splitter->delimiter && !in_braces) {
            break;
        }
        in_braces =
            character == '{' ? closes_on_this_line(splitter->next) : in_braces && character != '}';
        keep(splitter, character);
    }
    keep(splitter, '\0');
    return true;
}

const char *convoy_split_row(const char *text, char delimiter, struct cells *cells) {
    struct splitter splitter = {.next = text, .delimiter = delimiter, .cells = cells};
    cells->count = 0;
    cells->lines = 1;
    for (size_t index = 0;; index++, splitter.next++) {
        char *cell = cells->text + splitter.used;
        if (!read_cell(&splitter)) {
            return "a quote is never closed";
        }
        if (splitter.used == ROW_BYTES - 1) {
            return "the row is too long";
        }
        cell = convoy_trim(cell);
        if (index < MOST_CELLS) {
            cells->at[index] = cell;
        } else if (*cell) {
            return "the row has too many columns";
        }
        cells->count = *cell ? index + 1 : cells->count;
        if (ends_row(splitter.next)) {
            cells->end = splitter.next + line_end_length(splitter.next);
            return NULL;
        }
    }
}
