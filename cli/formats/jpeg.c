#include "cli/formats/bytes.h"
#include "cli/formats/picture.h"
#include "core/error.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#define TRUNCATED "the file is truncated"

enum {
    EXIF_MARKER = JPEG_APP0 + 1,
    EXIF_PREFIX_BYTES = 6, /* "Exif" and two zeros */
    WARNING_LEVEL = -1
};

struct reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    bool ran_out; /* libjpeg has reached the end of the file, and made up an end marker */
};

static convoy_status fail_decoding(const char *cause) {
    return FAIL(CONVOY_INVALID, "cannot decode the JPEG: %s", cause);
}

static void on_error(j_common_ptr jpeg) {
    struct reader *reader = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    fail_decoding(reader->ran_out ? TRUNCATED : message);
    longjmp(reader->escape, 1);
}

/* libjpeg paints missing data grey and goes on, but half a digit is often another digit. The end
 * of the file alone is harmless: the decoder reads ahead, and warns again if it needs those bits.
 */
static void on_message(j_common_ptr jpeg, int level) {
    const int code = level == WARNING_LEVEL ? jpeg->err->msg_code : JMSG_NOMESSAGE;
    if (code == JWRN_JPEG_EOF) {
        ((struct reader *)jpeg->client_data)->ran_out = true;
    } else if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE) {
        on_error(jpeg);
    }
}

/* A file cut between two scans gives no second warning. Nor does one with arithmetic coding, where
 * running out of data is normal, so such a file cannot be shown to be complete. */
static bool is_known_complete(const struct jpeg_decompress_struct *jpeg) {
    bool complete = !jpeg->arith_code;
    for (int component = 0; component < jpeg->num_components; component++) {
        complete &= jpeg->comp_info[component].quant_table != NULL; /* set by its first scan */
        for (int i = 0; jpeg->progressive_mode && i < DCTSIZE2; i++) {
            complete &= jpeg->coef_bits[component][i] == 0; /* the bits still to come */
        }
    }
    return complete;
}

static struct bytes find_exif(const struct jpeg_decompress_struct *jpeg) {
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        const struct bytes bytes = {marker->data, marker->data_length};
        if (bytes.size > EXIF_PREFIX_BYTES && starts_with(bytes, "Exif")) {
            return (struct bytes){bytes.data + EXIF_PREFIX_BYTES, bytes.size - EXIF_PREFIX_BYTES};
        }
    }
    return (struct bytes){0};
}

/* Widens in place, so it works from the right. CMYK is stored inverted, as light. */
static void widen_row(struct pixel *row, size_t width, size_t channels) {
    for (size_t x = width; x-- > 0;) {
        const uint8_t *sample = (const uint8_t *)row + x * channels;
        const size_t step = channels > 1;
        const unsigned light = channels == 4 ? sample[3] : 255;
        const struct pixel pixel = {(uint8_t)((sample[0] * light + 127) / 255),
                                    (uint8_t)((sample[step] * light + 127) / 255),
                                    (uint8_t)((sample[2 * step] * light + 127) / 255), 255};
        row[x] = pixel;
    }
}

static convoy_status read_pixels(struct reader *reader, struct bytes file, size_t max_pixels,
                                 struct picture *picture) {
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, file.data, file.size);
    jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    TRY(check_picture_size(jpeg->image_width, jpeg->image_height, max_pixels));
    if (jpeg->out_color_space == JCS_UNKNOWN) {
        return FAIL(CONVOY_UNSUPPORTED, "the JPEG is not grey, RGB or CMYK");
    }
    jpeg_start_decompress(jpeg);
    TRY(allocate_picture(jpeg->output_width, jpeg->output_height, picture));
    for (size_t y = 0; y < picture->height; y++) {
        struct pixel *row = picture->pixels + y * picture->width;
        jpeg_read_scanlines(jpeg, &(JSAMPROW){(JSAMPROW)row}, 1);
        widen_row(row, picture->width, (size_t)jpeg->output_components);
    }
    if (reader->ran_out && !is_known_complete(jpeg)) {
        return fail_decoding(TRUNCATED);
    }
    return turn_upright(find_exif(jpeg), picture);
}

static convoy_status read_guarded(struct reader *reader, struct bytes file, size_t max_pixels,
                                  struct picture *picture) {
    if (setjmp(reader->escape)) {
        return CONVOY_INVALID;
    }
    return read_pixels(reader, file, max_pixels, picture);
}

convoy_status decode_jpeg(struct bytes file, struct decoding how, struct picture *picture) {
    struct reader reader = {0};
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.jpeg.client_data = &reader;
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    const convoy_status status = read_guarded(&reader, file, how.max_pixels, picture);
    jpeg_destroy_decompress(&reader.jpeg);
    return status;
}
