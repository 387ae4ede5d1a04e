#include "cli/digits/prepare.h"

#include "cli/digits/fit.h"
#include "cli/digits/grey.h"
#include "cli/digits/ink.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <string.h>

enum {
    WORKING_SIDE = 640, /* larger pictures are shrunk to this or less */
    SHARP_SIDE = 80,    /* a digit that shrank below this is worth a closer look */
    SMALLEST_DIGIT = 6, /* pixels */
    MAX_LOOKS = 3
};

#define FAINTEST_INK 0.06f

/* What one look at a region of the picture found. */
struct look {
    struct box region;
    size_t shrink;
    struct plane ink;
    struct mark mark;
};

static convoy_status look_at(const struct picture *picture, struct box region, struct look *look) {
    *look =
        (struct look){.region = region, .shrink = divide_up(box_long_side(region), WORKING_SIDE)};
    TRY(reveal_in_grey(picture, region, look->shrink, &look->ink));
    /* Shrinking fades a hairline, and a photograph's grain with it. */
    TRY(extract_ink(&look->ink, FAINTEST_INK / (look->shrink > 2 ? 2 : 1)));
    return isolate_digit(&look->ink, &look->mark);
}

static bool is_squarish(struct box box) {
    return size_min(box_width(box), box_height(box)) >= 0.65f * box_long_side(box);
}

/* A blot, or the whole sheet seen against its surroundings. */
static bool is_solid(const struct mark *mark) {
    return is_squarish(mark->box) &&
           mark->area > 0.72f * box_width(mark->box) * box_height(mark->box);
}

/* Whether a straight line of ink crosses most of `band`, the long way. */
static bool holds_line(const struct plane *ink, struct box band) {
    const bool across = box_width(band) > box_height(band);
    for (size_t line = 0; line < (across ? box_height(band) : box_width(band)); line++) {
        size_t inked = 0;
        for (size_t i = 0; i < box_long_side(band); i++) {
            const size_t x = band.left + (across ? i : line), y = band.top + (across ? line : i);
            inked += ink->values[y * ink->width + x] > 0;
        }
        if (inked > 0.85f * box_long_side(band)) {
            return true;
        }
    }
    return false;
}

static struct box inset_box(struct box box) {
    const size_t x = box_width(box) / 16, y = box_height(box) / 16;
    return (struct box){box.left + x, box.top + y, box.right - x, box.bottom - y};
}

/* A box on a form, or a screenshot's border. */
static bool is_frame(const struct plane *ink, struct box outer) {
    const struct box inner = inset_box(outer);
    return holds_line(ink, (struct box){outer.left, outer.top, outer.right, inner.top}) &&
           holds_line(ink, (struct box){outer.left, inner.bottom, outer.right, outer.bottom}) &&
           holds_line(ink, (struct box){outer.left, outer.top, inner.left, outer.bottom}) &&
           holds_line(ink, (struct box){inner.right, outer.top, outer.right, outer.bottom});
}

static struct box in_picture(const struct look *look, struct box box) {
    const struct box region = look->region;
    return (struct box){region.left + box.left * look->shrink, region.top + box.top * look->shrink,
                        size_min(region.left + box.right * look->shrink, region.right),
                        size_min(region.top + box.bottom * look->shrink, region.bottom)};
}

/* The region that deserves another look, if any: around a small digit, or inside a surround. */
static bool closer_region(const struct look *look, struct box *region) {
    const struct box box = look->mark.box;
    if (look->mark.area == 0) {
        return false;
    }
    if (look->shrink > 1 && box_long_side(box) < SHARP_SIDE) {
        const size_t margin = box_long_side(box) + SMALLEST_DIGIT;
        *region = in_picture(look, (struct box){box.left - size_min(margin, box.left),
                                                box.top - size_min(margin, box.top),
                                                box.right + margin, box.bottom + margin});
        return true;
    }
    *region = in_picture(look, inset_box(box));
    return is_solid(&look->mark) || is_frame(&look->ink, box);
}

/* A very bold digit is solid too, but its holes and bays make its outline longer than its box's. */
static bool could_be_digit(const struct mark *mark) {
    const bool convex = mark->outline < 2.3f * (box_width(mark->box) + box_height(mark->box));
    return box_long_side(mark->box) >= SMALLEST_DIGIT && !(is_solid(mark) && convex);
}

/* The inside of a bold or angular digit must not be mistaken for a digit. So a closer look that
 * finds nothing, or a mark that touches its edge without crossing it, is accepted only inside a
 * square frame. */
static bool sees_better(const struct look *closer, const struct look *look) {
    const struct box box = closer->mark.box;
    if (is_squarish(look->mark.box) && is_frame(&look->ink, look->mark.box)) {
        return box_width(box) < closer->ink.width;
    }
    return closer->mark.area > 0 && !touches_edge(box, &closer->ink) && !is_solid(&closer->mark);
}

static convoy_status find_digit(const struct picture *picture, struct look *look) {
    TRY(look_at(picture, (struct box){0, 0, picture->width, picture->height}, look));
    struct box region;
    for (size_t looks = 1; looks < MAX_LOOKS && closer_region(look, &region); looks++) {
        struct look closer;
        const convoy_status status = look_at(picture, region, &closer);
        if (status != CONVOY_OK || !sees_better(&closer, look)) {
            convoy_release(closer.ink.values);
            return status;
        }
        convoy_release(look->ink.values);
        *look = closer;
    }
    return CONVOY_OK;
}

convoy_status prepare_digit(const struct picture *picture, struct digit *digit) {
    struct look look;
    convoy_status status = find_digit(picture, &look);
    if (status == CONVOY_OK && !could_be_digit(&look.mark)) {
        status = FAIL(CONVOY_INVALID, "the picture is blank%s",
                      look.mark.area ? ", but for a spot that is no digit" : "");
    }
    if (status == CONVOY_OK) {
        fit_digit(&look.ink, &look.mark, digit);
    }
    convoy_release(look.ink.values);
    return status;
}

convoy_status resize_digit(const struct picture *picture, struct digit *digit) {
    struct plane plane;
    TRY(resize_to_grey(picture, DIGIT_SIDE, &plane));
    memcpy(digit->pixels, plane.values, sizeof digit->pixels);
    convoy_release(plane.values);
    return CONVOY_OK;
}
