/* IDX, the format of the MNIST set: big-endian sizes, then one byte per element. */
#ifndef CONVOY_CLI_FORMATS_IDX_H
#define CONVOY_CLI_FORMATS_IDX_H

#include "frame/files.h"

enum {
    MAX_IDX_RANK = 4
};

struct idx {
    size_t rank, dims[MAX_IDX_RANK];
    unsigned char *data; /* free with convoy_release */
};

/* Plain or gzipped, known by content. */
convoy_status decode_idx(struct bytes file, struct idx *idx);

/* The same from a file, whose path starts any message. */
convoy_status load_idx(const char *path, struct idx *idx);

#endif
