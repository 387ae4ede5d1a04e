/* From a picture in colour, perhaps transparent, to one grey plane. */
#ifndef CONVOY_CLI_DIGITS_GREY_H
#define CONVOY_CLI_DIGITS_GREY_H

#include "cli/digits/plane.h"
#include "cli/formats/picture.h"

/* Composites on black and averages the brightness over equal cells, without looking for ink. */
convoy_status resize_to_grey(const struct picture *picture, size_t side, struct plane *plane);

/* Averages each `shrink` x `shrink` pixels of `region`, having chosen the colour and the backdrop
 * that show the ink best. */
convoy_status reveal_in_grey(const struct picture *picture, struct box region, size_t shrink,
                             struct plane *plane);

#endif
