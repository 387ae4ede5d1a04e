/* Making the files that the tests feed to the command. */
#ifndef CONVOY_TESTS_CLI_SUPPORT_WRITERS_H
#define CONVOY_TESTS_CLI_SUPPORT_WRITERS_H

#include "cli/formats/picture.h"

#include <stdbool.h>

/* A small file or message, built up in memory. */
struct buffer {
    unsigned char data[1 << 14];
    size_t size;
};

void put_bytes(struct buffer *buffer, const void *data, size_t size);
void put_number(struct buffer *buffer, uint64_t value, size_t size, bool big_endian);

static inline struct bytes bytes_of(const struct buffer *buffer) {
    return (struct bytes){buffer->data, buffer->size};
}

void save_bytes(const char *path, struct bytes bytes);

/* An .npy file with no data yet. `shape` is a tuple, such as "(2, 3)". */
struct buffer npy_header(int version, const char *type, bool fortran_order, const char *shape);

/* The start of an IDX file of bytes. */
struct buffer idx_header(size_t rank, const uint32_t *dims);

/* Release its pixels with convoy_release. */
struct picture plain_picture(size_t width, size_t height, struct pixel colour);

/* `format` is one of libpng's PNG_FORMAT_ values. Linear formats have 16 bits. */
void save_png(const char *path, const struct picture *picture, unsigned format);

struct jpeg_style {
    bool grey, progressive, restarts;
    int orientation; /* EXIF's, or 0 for none */
};

void save_jpeg(const char *path, const struct picture *picture, struct jpeg_style style);

#endif
