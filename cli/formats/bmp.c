/* Windows and OS/2 bitmaps: 1 to 8 bits with a palette (plain or run-length coded), and 16 to 32
 * bits with any channel masks. */
#include "cli/formats/bytes.h"
#include "cli/formats/picture.h"
#include "core/error.h"
#include "core/size.h"

#include <stdlib.h>

enum {
    FILE_HEADER_BYTES = 14,
    OS2_HEADER_BYTES = 12,
    INFO_HEADER_BYTES = 40,
    ALPHA_HEADER_BYTES = 56, /* the first with room for an alpha mask */
    MASKS_AT = FILE_HEADER_BYTES + INFO_HEADER_BYTES,
    BLANK_SPREAD = 7 /* of 255: too faint to be read as ink */
};

enum compression {
    PLAIN = 0,
    RUNS_OF_8 = 1,
    RUNS_OF_4 = 2,
    MASKED = 3,
    MASKED_WITH_ALPHA = 6
};

enum escape {
    END_OF_ROW = 0,
    END_OF_PICTURE = 1,
    MOVE = 2
};

struct bmp {
    size_t header_bytes, width, height, bits;
    uint32_t compression;
    bool top_down;
    uint32_t masks[4]; /* red, green, blue, alpha */
    struct pixel palette[256];
    struct bytes data;
};

static convoy_status fail_truncated(void) {
    return FAIL(CONVOY_INVALID, "the BMP is truncated");
}

static convoy_status read_header(struct bytes file, struct bmp *bmp) {
    if (file.size < FILE_HEADER_BYTES + OS2_HEADER_BYTES) {
        return fail_truncated();
    }
    const unsigned char *header = file.data + FILE_HEADER_BYTES;
    const size_t data_at = load_little(file.data + 10, 4);
    bmp->header_bytes = load_little(header, 4);
    if (bmp->header_bytes != OS2_HEADER_BYTES && bmp->header_bytes < INFO_HEADER_BYTES) {
        return FAIL(CONVOY_INVALID, "no BMP has a header of %zu bytes", bmp->header_bytes);
    }
    if (bmp->header_bytes > file.size - FILE_HEADER_BYTES || data_at > file.size) {
        return fail_truncated();
    }
    if (data_at < FILE_HEADER_BYTES + bmp->header_bytes) {
        return FAIL(CONVOY_INVALID, "the BMP is damaged: its pixels start inside its header");
    }
    bmp->data = (struct bytes){file.data + data_at, file.size - data_at};
    if (bmp->header_bytes == OS2_HEADER_BYTES) {
        bmp->width = load_little(header + 4, 2);
        bmp->height = load_little(header + 6, 2);
        bmp->bits = load_little(header + 10, 2);
        return CONVOY_OK;
    }
    const uint32_t height = load_little(header + 8, 4);
    bmp->top_down = height > INT32_MAX;
    bmp->width = load_little(header + 4, 4);
    bmp->height = bmp->top_down ? 0U - height : height;
    bmp->bits = load_little(header + 14, 2);
    bmp->compression = load_little(header + 16, 4);
    return CONVOY_OK;
}

static convoy_status check_coding(const struct bmp *bmp) {
    const size_t bits = bmp->bits;
    const uint32_t coding = bmp->compression;
    const bool indexed = bits == 1 || bits == 2 || bits == 4 || bits == 8;
    const bool direct = bits == 16 || bits == 24 || bits == 32;
    if ((coding == PLAIN && (indexed || direct)) || (coding == RUNS_OF_8 && bits == 8) ||
        (coding == RUNS_OF_4 && bits == 4) ||
        ((coding == MASKED || coding == MASKED_WITH_ALPHA) && direct)) {
        return CONVOY_OK;
    }
    return FAIL(CONVOY_UNSUPPORTED,
                "a BMP of %zu bits a pixel with compression %u is not supported", bits, coding);
}

static convoy_status read_masks(struct bytes file, struct bmp *bmp) {
    static const uint32_t five_bits[4] = {0x7C00, 0x03E0, 0x001F, 0};
    static const uint32_t eight_bits[4] = {0xFF0000, 0xFF00, 0xFF, 0xFF000000};
    if (bmp->compression == PLAIN) {
        memcpy(bmp->masks, bmp->bits == 16 ? five_bits : eight_bits, sizeof bmp->masks);
        return CONVOY_OK;
    }
    const bool alpha =
        bmp->compression == MASKED_WITH_ALPHA || bmp->header_bytes >= ALPHA_HEADER_BYTES;
    const size_t count = alpha ? 4 : 3;
    if (file.size < MASKS_AT + 4 * count) {
        return fail_truncated();
    }
    for (size_t i = 0; i < count; i++) {
        bmp->masks[i] = load_little(file.data + MASKS_AT + 4 * i, 4);
    }
    return CONVOY_OK;
}

/* The palette fills the gap between header and pixels. Colours beyond it are black. */
static void read_palette(struct bytes file, struct bmp *bmp) {
    const size_t entry_bytes = bmp->header_bytes == OS2_HEADER_BYTES ? 3 : 4;
    const unsigned char *start = file.data + FILE_HEADER_BYTES + bmp->header_bytes;
    const size_t count = (size_t)(bmp->data.data - start) / entry_bytes;
    for (size_t i = 0; i < size_min(count, COUNT_OF(bmp->palette)); i++) {
        const unsigned char *entry = start + i * entry_bytes;
        bmp->palette[i] = (struct pixel){entry[2], entry[1], entry[0], 0};
    }
}

static uint8_t masked_sample(uint32_t value, uint32_t mask) {
    return mask ? scale_sample(value & mask, mask) : 0;
}

static struct pixel pixel_at(const struct bmp *bmp, const unsigned char *row, size_t x) {
    const size_t bit = x * bmp->bits;
    if (bmp->bits <= 8) {
        return bmp->palette[row[bit / 8] >> (8 - bmp->bits - bit % 8) & ((1U << bmp->bits) - 1)];
    }
    const uint32_t value = load_little(row + bit / 8, bmp->bits / 8);
    return (struct pixel){masked_sample(value, bmp->masks[0]), masked_sample(value, bmp->masks[1]),
                          masked_sample(value, bmp->masks[2]), masked_sample(value, bmp->masks[3])};
}

static void put_pixel(const struct bmp *bmp, struct picture *picture, size_t x, size_t y,
                      struct pixel pixel) {
    if (x < bmp->width && y < bmp->height) {
        picture->pixels[(bmp->top_down ? y : bmp->height - 1 - y) * bmp->width + x] = pixel;
    }
}

static convoy_status read_rows(const struct bmp *bmp, struct picture *picture) {
    const size_t row_bytes = divide_up(bmp->width * bmp->bits, 8), stride = round_up(row_bytes, 4);
    if (bmp->data.size < stride * (bmp->height - 1) + row_bytes) {
        return fail_truncated();
    }
    TRY(allocate_picture(bmp->width, bmp->height, picture));
    for (size_t y = 0; y < bmp->height; y++) {
        for (size_t x = 0; x < bmp->width; x++) {
            put_pixel(bmp, picture, x, y, pixel_at(bmp, bmp->data.data + y * stride, x));
        }
    }
    return CONVOY_OK;
}

/* Each pair of bytes is a count and a colour, or else a zero and an escape. An escape above MOVE
 * counts the pixels that follow as they are. */
static convoy_status read_runs(const struct bmp *bmp, struct picture *picture) {
    TRY(allocate_picture(bmp->width, bmp->height, picture));
    for (size_t i = 0; i < bmp->width * bmp->height; i++) {
        picture->pixels[i] = bmp->palette[0];
    }
    size_t x = 0, y = 0;
    for (size_t at = 0; y < bmp->height;) {
        if (bmp->data.size - at < 2) {
            return fail_truncated();
        }
        const unsigned char *code = bmp->data.data + at;
        const bool escaped = code[0] == 0, literal = escaped && code[1] > MOVE;
        at += escaped && code[1] == MOVE ? 4 : 2;
        at += literal ? round_up(divide_up(code[1] * bmp->bits, 8), 2) : 0;
        if (at > bmp->data.size) {
            return fail_truncated();
        }
        if (!escaped || literal) {
            for (size_t i = 0; i < code[literal]; i++) {
                put_pixel(bmp, picture, x++, y,
                          pixel_at(bmp, code + 1 + literal, literal ? i : i % (8 / bmp->bits)));
            }
        } else if (code[1] == MOVE) {
            x += code[2];
            y += code[3];
        } else {
            x = 0;
            y = code[1] == END_OF_ROW ? y + 1 : bmp->height;
        }
    }
    return CONVOY_OK;
}

static bool colours_are_blank(const struct picture *picture) {
    const struct pixel first = picture->pixels[0];
    for (size_t i = 1; i < picture->width * picture->height; i++) {
        const struct pixel pixel = picture->pixels[i];
        if (abs(pixel.red - first.red) > BLANK_SPREAD ||
            abs(pixel.green - first.green) > BLANK_SPREAD ||
            abs(pixel.blue - first.blue) > BLANK_SPREAD) {
            return false;
        }
    }
    return true;
}

static bool is_invisible(const struct picture *picture) {
    for (size_t i = 0; i < picture->width * picture->height; i++) {
        if (picture->pixels[i].alpha) {
            return false;
        }
    }
    return true;
}

/* Without masks, the fourth byte is unused and may hold anything. Some writers put alpha there
 * anyway, which matters only if the colours show nothing. An alpha of all zeros is never meant. */
static bool has_alpha(const struct bmp *bmp, const struct picture *picture) {
    return !is_invisible(picture) && (bmp->compression != PLAIN || colours_are_blank(picture));
}

convoy_status decode_bmp(struct bytes file, struct decoding how, struct picture *picture) {
    struct bmp bmp = {0};
    TRY(read_header(file, &bmp));
    TRY(check_picture_size(bmp.width, bmp.height, how.max_pixels));
    TRY(check_coding(&bmp));
    if (bmp.bits <= 8) {
        read_palette(file, &bmp);
    } else {
        TRY(read_masks(file, &bmp));
    }
    const bool runs = bmp.compression == RUNS_OF_8 || bmp.compression == RUNS_OF_4;
    TRY(runs ? read_runs(&bmp, picture) : read_rows(&bmp, picture));
    if (!has_alpha(&bmp, picture)) {
        for (size_t i = 0; i < bmp.width * bmp.height; i++) {
            picture->pixels[i].alpha = 255;
        }
    }
    return CONVOY_OK;
}
