/* MNIST-8 on a bare Cortex-M4. It reads digits from the host's file digits.idx, one at a time,
 * prints what each shows, and writes their scores to scores.f32. Then it reports what that took. */
#include "board.h"
#include "host.h"
#include "mnist.h"

#include <string.h>

enum {
    SIDE = 28
};

_Static_assert(MNIST_INPUT_COUNT == SIDE * SIDE && MNIST_OUTPUT_COUNT == 10,
               "the model must turn 28x28 pixels into ten scores");

static float input[MNIST_INPUT_COUNT], scores[MNIST_OUTPUT_COUNT];
static unsigned char scratch[MNIST_SCRATCH_BYTES];

/* An IDX file starts with its type, the number of images, and their height and width. */
static int open_digits(void) {
    static const uint8_t bytes_in_3d[] = {0, 0, 8, 3}, sides[] = {0, 0, 0, SIDE, 0, 0, 0, SIDE};
    const int file = host_open("digits.idx", HOST_READ);
    uint8_t header[16];
    if (file < 0 || host_read(file, header, sizeof header) != sizeof header ||
        memcmp(header, bytes_in_3d, sizeof bytes_in_3d) != 0 ||
        memcmp(header + 8, sides, sizeof sides) != 0) {
        host_fail("the digits must be an IDX file of 28x28 images");
    }
    return file;
}

/* False after the last. */
static bool read_digit(int file) {
    for (size_t y = 0; y < SIDE; y++) {
        uint8_t row[SIDE];
        const size_t bytes = host_read(file, row, sizeof row);
        if (bytes == 0 && y == 0) {
            return false;
        }
        if (bytes < sizeof row) {
            host_fail("the digits end in the middle of an image");
        }
        for (size_t x = 0; x < SIDE; x++) {
            input[y * SIDE + x] = row[x] / 255.0F;
        }
    }
    return true;
}

static size_t likeliest_digit(void) {
    size_t best = 0;
    for (size_t digit = 1; digit < MNIST_OUTPUT_COUNT; digit++) {
        best = scores[digit] > scores[best] ? digit : best;
    }
    return best;
}

static void report(int terminal, const char *name, size_t number) {
    host_print(terminal, name);
    host_print(terminal, ": ");
    host_print_number(terminal, number);
    host_print(terminal, "\n");
}

int main(void) {
    const int terminal = host_open(HOST_TERMINAL, HOST_WRITE), digits = open_digits();
    const int results = host_open("scores.f32", HOST_WRITE);
    if (results < 0) {
        host_fail("cannot write scores.f32");
    }

    uint32_t most_instructions = 0;
    host_print(terminal, "digits: ");
    while (read_digit(digits)) {
        start_counting();
        mnist_run(input, scores, scratch);
        const uint32_t instructions = instructions_counted();

        most_instructions = instructions > most_instructions ? instructions : most_instructions;
        host_write(results, scores, sizeof scores);
        host_print_number(terminal, likeliest_digit());
    }
    host_print(terminal, "\n");

    report(terminal, "instructions", most_instructions);
    report(terminal, "flash bytes", flash_bytes());
    report(terminal, "RAM bytes", variable_bytes() + stack_bytes());
    report(terminal, "of which stack", stack_bytes());
    return 0;
}
