/* Runs the model once, and prints one line for each output. The arguments are one file for each
 * input, holding its values as they lie in memory; without any, the inputs get a fixed pattern.
 * Nothing here uses the heap. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#if defined(_WIN32)
#include <io.h>
#else
#include <unistd.h>
#endif

#ifndef O_BINARY /* only Windows has text files */
#define O_BINARY 0
#endif

enum tensor_type {
    TENSOR_FLOAT32,
    TENSOR_FLOAT16,
    TENSOR_INT64,
    TENSOR_INT32,
    TENSOR_INT8,
    TENSOR_UINT8,
    TENSOR_BOOL
};

/* A list of these ends with an empty row. */
struct tensor {
    const char *name;
    size_t count;
    void *data;
    size_t bytes;
    enum tensor_type type;
};

/* Reads `bytes`, or up to the end of the file. Returns the number read, or -1 for an error. */
static inline ptrdiff_t read_up_to(int file, char *data, size_t bytes) {
    size_t done = 0;
    ptrdiff_t got = 0;
    while (done < bytes && (got = read(file, data + done, bytes - done)) > 0) {
        done += (size_t)got;
    }
    return got < 0 ? -1 : (ptrdiff_t)done;
}

static inline bool read_tensor(const struct tensor *tensor, const char *path) {
    const size_t bytes = tensor->bytes;
    const int file = open(path, O_RDONLY | O_BINARY);
    const ptrdiff_t got = file < 0 ? -1 : read_up_to(file, tensor->data, bytes);
    char extra;
    const bool fits = got >= 0 && (size_t)got == bytes && read(file, &extra, 1) == 0;
    if (got < 0) {
        fprintf(stderr, "cannot read %s: %s\n", path, strerror(errno));
    } else if (!fits) {
        fprintf(stderr, "%s: %s takes exactly %zu bytes of raw values\n", path, tensor->name,
                bytes);
    }
    if (file >= 0) {
        close(file);
    }
    return fits;
}

/* Signed integers and bools stay zero, which is always a valid index. */
static inline void fill_tensor(const struct tensor *tensor) {
    for (size_t i = 0; i < tensor->count; i++) {
        if (tensor->type == TENSOR_FLOAT32) {
            ((float *)tensor->data)[i] = (float)(i % 255 + 1) / 255;
        } else if (tensor->type == TENSOR_FLOAT16) { /* from 1/256 to nearly 1 */
            ((uint16_t *)tensor->data)[i] = (uint16_t)(0x1C00 + i % 255 * 32);
        } else if (tensor->type == TENSOR_UINT8) {
            ((uint8_t *)tensor->data)[i] = (uint8_t)(i % 255 + 1);
        }
    }
}

static inline double value_of_float16(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = (exponent ? 1024 + fraction : 2 * fraction) * 0x1p-25 * (double)(1U << exponent);
    if (exponent == 31) {
        size = fraction ? NAN : INFINITY;
    }
    return bits >> 15 ? -size : size;
}

/* Floats get enough digits to be exact. */
static inline void print_element(const struct tensor *tensor, size_t i) {
    switch (tensor->type) {
    case TENSOR_FLOAT32:
        printf(" %.9g", (double)((const float *)tensor->data)[i]);
        break;
    case TENSOR_FLOAT16:
        printf(" %.9g", value_of_float16(((const uint16_t *)tensor->data)[i]));
        break;
    case TENSOR_INT64:
        printf(" %" PRId64, ((const int64_t *)tensor->data)[i]);
        break;
    case TENSOR_INT32:
        printf(" %" PRId32, ((const int32_t *)tensor->data)[i]);
        break;
    case TENSOR_INT8:
        printf(" %d", ((const int8_t *)tensor->data)[i]);
        break;
    default:
        printf(" %d", ((const uint8_t *)tensor->data)[i]);
    }
}

/* This and print_outputs return an exit status. */
static inline int get_inputs(const struct tensor *inputs, int argc, char **argv) {
    int count = 0;
    while (inputs[count].name) {
        count++;
    }
    if (argc > 1 && (argc != 1 + count || strcmp(argv[1], "--help") == 0)) {
        fprintf(stderr, "Give one file of raw values for each input (the model has %d), or none.\n",
                count);
        return 2;
    }
    for (int i = 0; i < count; i++) {
        if (argc <= 1) {
            fill_tensor(&inputs[i]);
        } else if (!read_tensor(&inputs[i], argv[1 + i])) {
            return 1;
        }
    }
    return 0;
}

static inline int print_outputs(const struct tensor *outputs) {
    static char buffer[4096]; /* or printf would allocate one */
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    for (const struct tensor *tensor = outputs; tensor->name; tensor++) {
        printf("%s:", tensor->name);
        for (size_t i = 0; i < tensor->count; i++) {
            print_element(tensor, i);
        }
        putchar('\n');
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "cannot write the outputs: %s\n", strerror(errno));
        return 1;
    }
    return 0;
}
