#include "cli/formats/bytes.h"
#include "cli/formats/limits.h"
#include "cli/formats/picture.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <png.h>

enum {
    CHANNELS = 4,
    ALPHA = 3
};

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    struct bytes *rest = png_get_io_ptr(png);
    if (size > rest->size) {
        png_error(png, "the file is truncated");
    }
    memcpy(to, rest->data, size);
    rest->data += size;
    rest->size -= size;
}

static void on_error(png_structp png, png_const_charp message) {
    convoy_set_error("cannot decode the PNG: %s", message);
    png_longjmp(png, 1);
}

/* Warnings are about such things as colour profiles, which are not applied. */
static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void narrow_samples(unsigned char *samples, size_t count, bool in_use) {
    const uint32_t white = in_use ? white_in_use(samples, count, CHANNELS) : UINT16_MAX;
    for (size_t i = 0; i < count; i++) {
        samples[i] =
            scale_sample(load_big(samples + 2 * i, 2), i % CHANNELS == ALPHA ? UINT16_MAX : white);
    }
}

static convoy_status read_pixels(png_structp png, png_infop info, size_t file_size,
                                 struct decoding how, struct picture *picture) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours has the clearer message */
    png_read_info(png, info);
    const size_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
    TRY(check_picture_size(width, height, how.max_pixels));
    if (png_get_rowbytes(png, info) * height > size_mul(file_size, MAX_DEFLATE_RATIO)) {
        return FAIL(CONVOY_INVALID, "the PNG is truncated: too short for %zux%zu pixels", width,
                    height);
    }
    const size_t sample_bytes = png_get_bit_depth(png, info) == 16 ? 2 : 1;
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    TRY(allocate_picture(width * sample_bytes, height, picture));
    for (int pass = 0; pass < passes; pass++) {
        for (size_t y = 0; y < height; y++) {
            png_read_row(png, (png_bytep)(picture->pixels + y * picture->width), NULL);
        }
    }
    if (sample_bytes == 2) {
        narrow_samples((unsigned char *)picture->pixels, width * height * CHANNELS,
                       how.white == WHITE_IN_USE);
        picture->width = width;
    }
    png_uint_32 exif_size = 0;
    png_bytep exif = NULL;
    png_get_eXIf_1(png, info, &exif_size, &exif);
    return turn_upright((struct bytes){exif, exif_size}, picture);
}

static convoy_status read_guarded(png_structp png, png_infop info, struct bytes *rest,
                                  struct decoding how, struct picture *picture) {
    if (setjmp(png_jmpbuf(png))) {
        return CONVOY_INVALID;
    }
    png_set_read_fn(png, rest, read_bytes);
    return read_pixels(png, info, rest->size, how, picture);
}

convoy_status decode_png(struct bytes file, struct decoding how, struct picture *picture) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const convoy_status status =
        info ? read_guarded(png, info, &file, how, picture) : FAIL_OUT_OF_MEMORY();
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}
