/* The start of an .npy file: magic, version, and a Python dictionary that describes the array. */
#ifndef CONVOY_CLI_FORMATS_NPY_HEADER_H
#define CONVOY_CLI_FORMATS_NPY_HEADER_H

#include "frame/files.h"
#include "frame/tensor.h"

#include <stdbool.h>

#define NPY_MAGIC "\x93NUMPY"

struct npy_header {
    char kind; /* NumPy's letter: f, i, u or b */
    size_t item_bytes;
    bool big_endian, fortran_order;
    size_t rank, dims[MAX_TENSOR_RANK];
    size_t data_offset; /* at most the file's size */
};

convoy_status parse_npy_header(struct bytes file, struct npy_header *header);

#endif
