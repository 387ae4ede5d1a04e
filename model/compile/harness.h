/* Runs the model once, and prints one line for each output. The arguments are one file for each
 * input, holding its values as they lie in memory; without any, the inputs get a fixed pattern.
 * Nothing here uses the heap. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* One of the pointers is set. A list of these ends with an empty row. */
struct tensor {
    const char *name;
    size_t count;
    float *floats;
    int32_t *int32s;
    int64_t *int64s;
};

/* Reads `bytes`, or up to the end of the file. Returns the number read, or -1 for an error. */
static inline ssize_t read_up_to(int file, char *data, size_t bytes) {
    size_t done = 0;
    ssize_t got = 0;
    while (done < bytes && (got = read(file, data + done, bytes - done)) > 0) {
        done += (size_t)got;
    }
    return got < 0 ? -1 : (ssize_t)done;
}

static inline bool read_tensor(const struct tensor *tensor, const char *path) {
    char *data = tensor->floats   ? (char *)tensor->floats
                 : tensor->int32s ? (char *)tensor->int32s
                                  : (char *)tensor->int64s;
    const size_t bytes = tensor->count * (tensor->int64s ? sizeof(int64_t) : sizeof(float));
    const int file = open(path, O_RDONLY);
    const ssize_t got = file < 0 ? -1 : read_up_to(file, data, bytes);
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

/* Integers stay zero, which is always a valid index. */
static inline void fill_tensor(const struct tensor *tensor) {
    for (size_t i = 0; tensor->floats && i < tensor->count; i++) {
        tensor->floats[i] = (float)(i % 255 + 1) / 255;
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
            if (tensor->floats) {
                printf(" %.9g", (double)tensor->floats[i]); /* enough digits to be exact */
            } else {
                printf(" %" PRId64, tensor->int32s ? tensor->int32s[i] : tensor->int64s[i]);
            }
        }
        putchar('\n');
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "cannot write the outputs: %s\n", strerror(errno));
        return 1;
    }
    return 0;
}
