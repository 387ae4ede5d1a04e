#include "tests/cli/support/writers.h"

#include "core/memory.h"
#include "frame/output.h"
#include "tests/support/test.h"

#include <stdio.h>

#include <jpeglib.h>
#include <png.h>

void put_bytes(struct buffer *buffer, const void *data, size_t size) {
    assert_true(size <= sizeof buffer->data - buffer->size);
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

void put_number(struct buffer *buffer, uint64_t value, size_t size, bool big_endian) {
    for (size_t i = 0; i < size; i++) {
        put_bytes(buffer, &(uint8_t){(uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i))}, 1);
    }
}

void save_bytes(const char *path, struct bytes bytes) {
    struct output_file file;
    assert_ok(begin_output(path, &file));
    fwrite(bytes.data, 1, bytes.size, file.stream);
    assert_ok(finish_output(&file, CONVOY_OK));
}

struct buffer npy_header(int version, const char *type, bool fortran_order, const char *shape) {
    char text[256];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }   \n", type,
             fortran_order ? "True" : "False", shape);
    struct buffer file = {"\x93NUMPY", 6};
    put_number(&file, (uint64_t)version, 2, false);
    put_number(&file, strlen(text), version == 1 ? 2 : 4, false);
    put_bytes(&file, text, strlen(text));
    return file;
}

struct buffer idx_header(size_t rank, const uint32_t *dims) {
    struct buffer file = {0};
    put_number(&file, 0x800 + rank, 4, true);
    for (size_t axis = 0; axis < rank; axis++) {
        put_number(&file, dims[axis], 4, true);
    }
    return file;
}

struct picture plain_picture(size_t width, size_t height, struct pixel colour) {
    struct picture picture;
    assert_ok(allocate_picture(width, height, &picture));
    for (size_t i = 0; i < width * height; i++) {
        picture.pixels[i] = colour;
    }
    return picture;
}

/* Grey formats take the red channel. So does a palette, as the index into a ramp. */
void save_png(const char *path, const struct picture *picture, unsigned format) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)picture->width,
                       .height = (png_uint_32)picture->height,
                       .format = format,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = 256};
    uint8_t ramp[256 * 3];
    for (size_t i = 0; i < sizeof ramp; i++) {
        ramp[i] = (uint8_t)(i / 3);
    }
    const size_t channels = PNG_IMAGE_PIXEL_CHANNELS(format);
    const size_t count = picture->width * picture->height * channels;
    uint16_t *samples = convoy_allocate(count, sizeof *samples);
    for (size_t i = 0; i < count; i++) {
        const size_t channel = channels == 2 ? 3 * (i % 2) : i % channels;
        const uint8_t value = ((const uint8_t *)&picture->pixels[i / channels])[channel];
        if (format & PNG_FORMAT_FLAG_LINEAR) {
            samples[i] = (uint16_t)(value * 257);
        } else {
            ((uint8_t *)samples)[i] = value;
        }
    }
    assert_true(png_image_write_to_file(&image, path, 0, samples, 0, ramp));
    convoy_release(samples);
}

static void write_orientation(struct jpeg_compress_struct *jpeg, int orientation) {
    const bool big = orientation % 2; /* so that both byte orders are met */
    struct buffer exif = {"Exif", 6};
    put_bytes(&exif, big ? "MM" : "II", 2);
    const uint64_t fields[][2] = {
        {42, 2}, {8, 4}, {1, 2}, {0x112, 2}, {3, 2}, {1, 4}, {(uint64_t)orientation, 2}, {0, 6}};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        put_number(&exif, fields[i][0], fields[i][1], big);
    }
    jpeg_write_marker(jpeg, JPEG_APP0 + 1, exif.data, (unsigned)exif.size);
}

void save_jpeg(const char *path, const struct picture *picture, struct jpeg_style style) {
    struct output_file file;
    assert_ok(begin_output(path, &file));
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file.stream);
    jpeg.image_width = (JDIMENSION)picture->width;
    jpeg.image_height = (JDIMENSION)picture->height;
    jpeg.input_components = style.grey ? 1 : 3;
    jpeg.in_color_space = style.grey ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 95, TRUE);
    jpeg.restart_interval = style.restarts;
    if (style.progressive) {
        jpeg_simple_progression(&jpeg);
    }
    jpeg_start_compress(&jpeg, TRUE);
    if (style.orientation) {
        write_orientation(&jpeg, style.orientation);
    }
    for (size_t y = 0; y < picture->height; y++) {
        struct buffer row = {0};
        for (size_t x = 0; x < picture->width; x++) {
            put_bytes(&row, &picture->pixels[y * picture->width + x], style.grey ? 1 : 3);
        }
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){row.data}, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    assert_ok(finish_output(&file, CONVOY_OK));
}
