/* Reading numbers out of a file's bytes. Callers check the bounds. */
#ifndef CONVOY_CLI_FORMATS_BYTES_H
#define CONVOY_CLI_FORMATS_BYTES_H

#include "frame/files.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t load_unsigned(const unsigned char *data, size_t size, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | data[big_endian ? i : size - 1 - i];
    }
    return value;
}

static inline uint32_t load_little(const unsigned char *data, size_t size) {
    return (uint32_t)load_unsigned(data, size, false);
}

static inline uint32_t load_big(const unsigned char *data, size_t size) {
    return (uint32_t)load_unsigned(data, size, true);
}

static inline bool starts_with(struct bytes file, const char *magic) {
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

#endif
