/* PGM and its siblings: P1 and P4 are black and white, P2 and P5 grey, P3 and P6 colour. The first
 * of each pair is text, and the second binary. */
#include "cli/formats/bytes.h"
#include "cli/formats/picture.h"
#include "core/error.h"
#include "core/size.h"

#include <ctype.h>

struct pnm {
    const unsigned char *next, *end;
    bool binary, bitmap;
    size_t channels, width, height, largest, sample_bytes;
};

static void skip_comment(struct pnm *pnm) {
    if (pnm->next < pnm->end && *pnm->next == '#') {
        while (pnm->next < pnm->end && *pnm->next != '\n' && *pnm->next != '\r') {
            pnm->next++;
        }
    }
}

static convoy_status read_number(struct pnm *pnm, const char *what, size_t max_digits,
                                 size_t *number) {
    for (skip_comment(pnm); pnm->next < pnm->end && isspace(*pnm->next); skip_comment(pnm)) {
        pnm->next++;
    }
    if (pnm->next == pnm->end) {
        return FAIL(CONVOY_INVALID, "the PGM is truncated: a %s is missing", what);
    }
    if (!isdigit(*pnm->next)) {
        return FAIL(CONVOY_INVALID, "the PGM is damaged: a %s is not a whole number", what);
    }
    for (*number = 0; max_digits-- > 0 && pnm->next < pnm->end && isdigit(*pnm->next);
         pnm->next++) {
        *number = size_add(size_mul(*number, 10), (size_t)(*pnm->next - '0'));
    }
    return CONVOY_OK;
}

static size_t row_bytes(const struct pnm *pnm) {
    return pnm->binary && pnm->bitmap ? divide_up(pnm->width, 8)
                                      : pnm->width * pnm->channels * pnm->sample_bytes;
}

/* One white space ends the header. A Windows line end counts as one, if the size agrees. */
static convoy_status find_samples(struct pnm *pnm) {
    skip_comment(pnm);
    const size_t needed = row_bytes(pnm) * pnm->height, left = (size_t)(pnm->end - pnm->next);
    if (left <= needed) {
        return FAIL(CONVOY_INVALID, "the PGM is truncated: too short for %zux%zu pixels",
                    pnm->width, pnm->height);
    }
    if (!isspace(*pnm->next)) {
        return FAIL(CONVOY_INVALID, "the PGM is damaged: no white space ends its header");
    }
    pnm->next += left == needed + 2 && memcmp(pnm->next, "\r\n", 2) == 0 ? 2 : 1;
    return CONVOY_OK;
}

static convoy_status read_header(struct bytes file, size_t max_pixels, struct pnm *pnm) {
    if (file.size < 2 || file.data[0] != 'P' || file.data[1] < '1' || file.data[1] > '6') {
        return FAIL(CONVOY_INVALID, "not a PGM picture");
    }
    const int kind = file.data[1] - '1';
    *pnm = (struct pnm){.next = file.data + 2,
                        .end = file.data + file.size,
                        .binary = kind >= 3,
                        .bitmap = kind % 3 == 0,
                        .channels = kind % 3 == 2 ? 3 : 1,
                        .largest = 1};
    TRY(read_number(pnm, "width", SIZE_MAX, &pnm->width));
    TRY(read_number(pnm, "height", SIZE_MAX, &pnm->height));
    TRY(check_picture_size(pnm->width, pnm->height, max_pixels));
    if (!pnm->bitmap) {
        TRY(read_number(pnm, "maximum", SIZE_MAX, &pnm->largest));
    }
    if (pnm->largest == 0 || pnm->largest > UINT16_MAX) {
        return FAIL(CONVOY_INVALID, "the PGM's maximum is %zu, not 1 to 65535", pnm->largest);
    }
    pnm->sample_bytes = pnm->binary && pnm->largest > UINT8_MAX ? 2 : 1;
    return find_samples(pnm);
}

/* `column` counts samples along the row. */
static convoy_status read_sample(struct pnm *pnm, size_t y, size_t column, uint8_t *value) {
    size_t sample;
    if (!pnm->binary) {
        TRY(read_number(pnm, "pixel", pnm->bitmap ? 1 : SIZE_MAX, &sample));
    } else if (pnm->bitmap) {
        sample = pnm->next[y * row_bytes(pnm) + column / 8] >> (7 - column % 8) & 1;
    } else {
        sample = load_big(pnm->next + y * row_bytes(pnm) + column * pnm->sample_bytes,
                          pnm->sample_bytes);
    }
    if (sample > pnm->largest) {
        return FAIL(CONVOY_INVALID, "a pixel in row %zu is %zu, above the PGM's maximum of %zu",
                    y + 1, sample, pnm->largest);
    }
    *value = scale_sample(pnm->bitmap ? !sample : sample, pnm->largest);
    return CONVOY_OK;
}

convoy_status decode_pnm(struct bytes file, struct decoding how, struct picture *picture) {
    struct pnm pnm;
    TRY(read_header(file, how.max_pixels, &pnm));
    if (how.white == WHITE_IN_USE && pnm.binary && pnm.largest == UINT16_MAX) {
        pnm.largest = white_in_use(pnm.next, pnm.width * pnm.height * pnm.channels, pnm.channels);
    }
    TRY(allocate_picture(pnm.width, pnm.height, picture));
    for (size_t y = 0; y < pnm.height; y++) {
        for (size_t x = 0; x < pnm.width; x++) {
            uint8_t values[3] = {0};
            for (size_t channel = 0; channel < pnm.channels; channel++) {
                TRY(read_sample(&pnm, y, x * pnm.channels + channel, &values[channel]));
            }
            const size_t step = pnm.channels > 1;
            picture->pixels[y * pnm.width + x] =
                (struct pixel){values[0], values[step], values[2 * step], 255};
        }
    }
    return CONVOY_OK;
}
