#include "cli/formats/picture.h"

#include "cli/formats/bytes.h"
#include "cli/formats/limits.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

convoy_status check_picture_size(size_t width, size_t height, size_t max_pixels) {
    if (width == 0 || height == 0) {
        return FAIL(CONVOY_INVALID, "the picture is empty: %zux%zu pixels", width, height);
    }
    if (size_mul(width, height) > max_pixels) {
        return FAIL(CONVOY_UNSUPPORTED, "%zux%zu pixels is above the limit of %zu", width, height,
                    max_pixels);
    }
    return CONVOY_OK;
}

convoy_status allocate_picture(size_t width, size_t height, struct picture *picture) {
    *picture = (struct picture){width, height,
                                convoy_allocate(size_mul(width, height), sizeof(struct pixel))};
    return picture->pixels ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

uint32_t white_in_use(const unsigned char *samples, size_t count, size_t channels) {
    uint32_t white = UINT8_MAX;
    for (size_t i = 0; i < count; i++) {
        while (i % channels < 3 && load_big(samples + 2 * i, 2) > white) {
            white = 2 * white + 1;
        }
    }
    return white;
}

/* Null if the file is not a picture. */
static picture_decoder *find_decoder(struct bytes file) {
    static const struct {
        const char *magic;
        picture_decoder *decode;
    } formats[] = {
        {"\x89PNG", decode_png}, {"\xFF\xD8\xFF", decode_jpeg},
        {"BM", decode_bmp},      {"P1", decode_pnm},
        {"P2", decode_pnm},      {"P3", decode_pnm},
        {"P4", decode_pnm},      {"P5", decode_pnm},
        {"P6", decode_pnm},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (starts_with(file, formats[i].magic)) {
            return formats[i].decode;
        }
    }
    return NULL;
}

bool is_picture(struct bytes file) {
    return find_decoder(file) != NULL;
}

convoy_status decode_picture(struct bytes file, enum white white, struct picture *picture) {
    *picture = (struct picture){0};
    picture_decoder *decode = find_decoder(file);
    if (!decode) {
        return FAIL(CONVOY_INVALID, "%s",
                    file.size ? "not a PNG, JPEG, BMP or PGM picture" : "the file is empty");
    }
    if (file.size > MAX_PICTURE_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED, "it is above the limit of %zu MiB",
                    MAX_PICTURE_BYTES >> 20);
    }
    return decode(file, (struct decoding){MAX_PICTURE_PIXELS, white}, picture);
}

convoy_status load_picture(const char *path, struct picture *picture) {
    *picture = (struct picture){0};
    struct bytes file;
    TRY(read_file(path, MAX_PICTURE_BYTES, &file));
    const convoy_status status = decode_picture(file, WHITE_IN_USE, picture);
    release_bytes(&file);
    if (status != CONVOY_OK) {
        convoy_release(picture->pixels);
        *picture = (struct picture){0};
    }
    return blame(path, status);
}
