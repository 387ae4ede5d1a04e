/* Pictures: PNG, JPEG, BMP and the PGM family, known by content. */
#ifndef CONVOY_CLI_FORMATS_PICTURE_H
#define CONVOY_CLI_FORMATS_PICTURE_H

#include "frame/files.h"

#include <stdbool.h>
#include <stdint.h>

struct pixel {
    uint8_t red, green, blue, alpha; /* alpha is not premultiplied, and 255 is opaque */
};

struct picture {
    size_t width, height;
    struct pixel *pixels; /* rows from the top; free with convoy_release */
};

/* Sixteen-bit files often hold 8-, 10- or 12-bit values. */
enum white {
    WHITE_AS_DECLARED, /* 65535 */
    WHITE_IN_USE       /* the top of the bits in use, so that such a picture is not nearly black */
};

bool is_picture(struct bytes file);

/* Turns the picture upright as its EXIF data says. Release the pixels after a failure too. */
convoy_status decode_picture(struct bytes file, enum white white, struct picture *picture);

/* The same from a file, with WHITE_IN_USE. The path starts any message. */
convoy_status load_picture(const char *path, struct picture *picture);

struct decoding {
    size_t max_pixels;
    enum white white;
};

/* One per format. The caller releases the pixels after a failure too. */
typedef convoy_status picture_decoder(struct bytes file, struct decoding how,
                                      struct picture *picture);
picture_decoder decode_png, decode_jpeg, decode_bmp, decode_pnm;

/* The rest is for the decoders. */

convoy_status check_picture_size(size_t width, size_t height, size_t max_pixels);
convoy_status allocate_picture(size_t width, size_t height, struct picture *picture);

/* Applies the orientation in `exif`, which starts at its TIFF header. Damaged data is ignored. */
convoy_status turn_upright(struct bytes exif, struct picture *picture);

/* For WHITE_IN_USE. Of each `channels` big-endian samples, only the first three count. */
uint32_t white_in_use(const unsigned char *samples, size_t count, size_t channels);

/* From 0..`largest` to 0..255. */
static inline uint8_t scale_sample(uint64_t sample, uint64_t largest) {
    return (uint8_t)((sample * 255 + largest / 2) / largest);
}

#endif
