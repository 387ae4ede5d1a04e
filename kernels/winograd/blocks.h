/* Cutting an output image into tiles, and listing the tiles of one block.
 *
 * A tile that the image's edge cuts short uses fewer places (axis.h). A dilated layer is several
 * undilated ones, interleaved: its tiles take every d-th pixel. */
#ifndef CONVOY_KERNELS_WINOGRAD_BLOCKS_H
#define CONVOY_KERNELS_WINOGRAD_BLOCKS_H

#include "kernels/winograd/tiles.h"

enum {
    MAX_BLOCK_TILES = 36
};

/* How the output's height or width is cut into tiles. */
struct cut {
    size_t extent; /* before the pool, and without what it drops */
    size_t outputs, dilation;
    size_t tiles, whole_tiles; /* the others are short, and come last */
    size_t short_form;         /* the short tiles' index in tile_transforms.forms */
    unsigned short_places;     /* a bit for each that they need */
};

/* Each span of `outputs * dilation` pixels holds `dilation` interleaved tiles. */
static inline struct cut cut_axis(const struct tile_transforms *transforms, size_t extent,
                                  size_t dilation) {
    const size_t outputs = transforms->forms[0].axis.form.outputs, span = outputs * dilation;
    const size_t short_outputs = divide_up(extent % span, dilation);
    const size_t short_form = size_min((outputs - short_outputs) / 2, transforms->count - 1);
    return (struct cut){
        .extent = extent,
        .outputs = outputs,
        .dilation = dilation,
        .tiles = extent / span * dilation + size_min(extent % span, dilation),
        .whole_tiles = extent / span * dilation,
        .short_form = short_form,
        .short_places = places_needed(transforms->forms[short_form].axis, short_outputs),
    };
}

/* The places of all the tiles along one axis, together. */
static inline size_t places_along(const struct cut *cut, struct tile_axis axis) {
    return cut->whole_tiles * place_count(axis) +
           (cut->tiles - cut->whole_tiles) * count_ones(cut->short_places);
}

/* One tile along one axis. */
struct span {
    size_t first, outputs; /* inside the output, before the pool */
    const struct axis_passes *passes;
};

static inline struct span span_at(const struct tile_transforms *transforms, const struct cut *cut,
                                  size_t index) {
    const size_t dilation = cut->dilation;
    const size_t first = dilation == 1
                             ? index * cut->outputs
                             : index / dilation * cut->outputs * dilation + index % dilation;
    if (index < cut->whole_tiles) {
        return (struct span){first, cut->outputs, &transforms->forms[0]};
    }
    return (struct span){first, divide_up(cut->extent - first, dilation),
                         &transforms->forms[cut->short_form]};
}

/* The scratch holds a block's tiles in this order of kinds. The tiles that need any one place are
 * then next to each other. */
enum tile_kind {
    NARROW,
    WHOLE,
    LOW,
    NARROW_AND_LOW,
    KIND_COUNT
};

struct tile {
    struct span down, across;
    enum tile_kind kind;
    size_t rank; /* among the block's tiles of its kind */
};

struct tile_list {
    size_t count;
    struct tile tiles[MAX_BLOCK_TILES]; /* row by row */
    size_t first_of_kind[KIND_COUNT + 1];
};

/* Lists the image's tiles from `first` up to `end`, counted row by row. */
static inline void list_tiles(const struct tile_transforms *transforms, const struct cut *down,
                              const struct cut *across, size_t first, size_t end,
                              struct tile_list *list) {
    size_t counts[KIND_COUNT] = {0};
    size_t row = first / across->tiles, column = first % across->tiles;
    list->count = end - first;
    for (size_t i = 0; i < list->count; i++) {
        const bool narrow = column >= across->whole_tiles, low = row >= down->whole_tiles;
        const enum tile_kind kind = low ? (narrow ? NARROW_AND_LOW : LOW) : narrow ? NARROW : WHOLE;
        list->tiles[i] = (struct tile){span_at(transforms, down, row),
                                       span_at(transforms, across, column), kind, counts[kind]++};
        if (++column == across->tiles) {
            column = 0;
            row++;
        }
    }
    list->first_of_kind[0] = 0;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        list->first_of_kind[kind + 1] = list->first_of_kind[kind] + counts[kind];
    }
}

static inline size_t slot_of(const struct tile_list *list, const struct tile *tile) {
    return list->first_of_kind[tile->kind] + tile->rank;
}

struct slots {
    size_t first, end;
};

/* The tiles that use a place, given whether the narrow ones and the low ones do. */
static inline struct slots slots_using(const struct tile_list *list, bool narrow, bool low) {
    const size_t end_kind = !low ? LOW : narrow ? KIND_COUNT : NARROW_AND_LOW;
    return (struct slots){list->first_of_kind[narrow ? NARROW : WHOLE],
                          list->first_of_kind[end_kind]};
}

#endif
