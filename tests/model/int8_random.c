/* Random quantised graphs give the same bits in 8-bit steps as in floats. */
#include "tests/model/quantized_graph.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_IMAGES = 16,
    MOST_CHANNELS = 80
};

/* Image n is the dequantised value vn. */
struct image {
    size_t channels, side;
    char numbers[32]; /* its scale and zero point */
};

struct builder {
    char text[1 << 14];
    struct image images[MOST_IMAGES];
    size_t count;
};

__attribute__((format(printf, 2, 3))) static void say(struct builder *b, const char *format, ...) {
    const size_t used = strlen(b->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(b->text + used, sizeof b->text - used, format, arguments);
    va_end(arguments);
}

static bool chance(size_t one_in) {
    return random_size(1, one_in) == 1;
}

/* Rounds fn, and so makes it the next image. `like` is null, or an image whose numbers it may take.
 */
static void finish(struct builder *b, size_t channels, size_t side, const struct image *like) {
    const size_t n = b->count++;
    struct image *image = &b->images[n];
    const bool is_signed = chance(3), clamps = chance(5);
    *image = like ? *like : *image;
    if (!like || chance(3)) {
        const int zero_point = (int)(chance(6) ? 255 * random_size(0, 1) : random_size(60, 190));
        snprintf(image->numbers, sizeof image->numbers, "s%d %s/:%d", 16 << random_size(0, 3),
                 is_signed ? "i8" : "u8", zero_point - 128 * is_signed);
    }
    image->channels = channels;
    image->side = side;
    if (clamps) {
        say(b, chance(2) ? "Relu f%zu -> g%zu;" : "Clip f%zu :-.3 :.9 -> g%zu;", n, n);
    }
    say(b, "QuantizeLinear %c%zu %s -> q%zu; DequantizeLinear q%zu %s -> v%zu;", clamps ? 'g' : 'f',
        n, image->numbers, n, n, image->numbers, n);
}

/* Any image with that side and, unless it is 0, that many channels. There is one. */
static size_t pick(const struct builder *b, size_t channels, size_t side) {
    for (;;) {
        const size_t i = random_size(0, b->count - 1);
        if (b->images[i].side == side && (!channels || b->images[i].channels == channels)) {
            return i;
        }
    }
}

static size_t random_channels(void) {
    return chance(2) ? 16 * random_size(1, 4) : random_size(1, 40);
}

static void add_conv(struct builder *b, size_t from, struct image x) {
    const size_t n = b->count, taps = x.channels < 24 && chance(2) ? 3 : 1;
    const size_t groups = chance(4) ? x.channels : 1;
    const size_t channels = groups > 1 || chance(2) ? x.channels : random_channels();
    say(b, "DequantizeLinear %s/%zux%zux%zux%zu:~ :.001953125 %s -> w%zu;", n % 2 ? "i8" : "u8",
        channels, x.channels / groups, taps, taps, n % 2 ? "" : "u8/:100", n);
    say(b, "DequantizeLinear i32/%zu:~ :.000244140625 -> b%zu;", channels, n);
    say(b, "Conv v%zu w%zu b%zu -> f%zu group=%zu auto_pad=SAME_UPPER;", from, n, n, n, groups);
    finish(b, channels, x.side, NULL);
}

static void add_binary(struct builder *b, size_t from, struct image x) {
    static const char *const ops[] = {"Add", "Add", "Add", "Sub", "Mul", "Max"};
    const size_t n = b->count;
    char other[8];
    snprintf(other, sizeof other, "v%zu", pick(b, x.channels, x.side));
    if (chance(3)) {
        snprintf(other, sizeof other, "c%zu", n);
        const bool by_channel = !chance(3);
        say(b, "DequantizeLinear i8/%zux1x%zu:~ s128 -> %s;", by_channel ? x.channels : 1,
            by_channel ? 1 : x.side, other);
    }
    const char *op = ops[random_size(0, COUNT_OF(ops) - 1)];
    if (chance(2)) {
        say(b, "%s v%zu %s -> f%zu;", op, from, other, n);
    } else {
        say(b, "%s %s v%zu -> f%zu;", op, other, from, n);
    }
    finish(b, x.channels, x.side, NULL);
}

static void add_function(struct builder *b, size_t from, struct image x) {
    static const char *const functions[] = {"Sigmoid", "HardSwish", "Neg",      "LeakyRelu",
                                            "Abs",     "Mul :1.7",  "Sub :.25", "Identity"};
    say(b, "%s v%zu -> f%zu;", functions[random_size(0, COUNT_OF(functions) - 1)], from, b->count);
    finish(b, x.channels, x.side, &x);
}

/* An average's divisor is a power of two, since the float kernel may multiply by its inverse. */
static void add_pool(struct builder *b, size_t from, struct image x) {
    const size_t n = b->count;
    if (x.side > 1 && chance(2)) {
        say(b, "%s v%zu -> f%zu kernel_shape=[2,2] strides=[2,2];",
            chance(3) ? "AveragePool" : "MaxPool", from, n);
        x.side /= 2;
    } else if (chance(2)) {
        say(b, "MaxPool v%zu -> f%zu kernel_shape=[3,2] pads=[1,2,1,0] dilations=[1,2];", from, n);
    } else {
        say(b, "AveragePool v%zu -> f%zu kernel_shape=[2,2] pads=[1,0,0,1] count_include_pad=%d;",
            from, n, chance(2));
    }
    finish(b, x.channels, x.side, &x);
}

static void add_concat(struct builder *b, size_t from, struct image x) {
    say(b, "Concat v%zu", from);
    for (size_t parts = random_size(1, 2); parts--;) {
        const size_t other = pick(b, 0, x.side);
        if (x.channels + b->images[other].channels <= MOST_CHANNELS) {
            say(b, " v%zu", other);
            x.channels += b->images[other].channels;
        }
    }
    say(b, " -> f%zu axis=1;", b->count);
    finish(b, x.channels, x.side, &x);
}

static void add_move(struct builder *b, size_t from, struct image x) {
    const size_t n = b->count;
    if (x.channels % 2 == 0 && chance(2)) {
        say(b, "Split v%zu -> f%zu f%zu axis=1;", from, n, n + 1);
        x.channels /= 2;
        finish(b, x.channels, x.side, &x);
    } else if (x.side < 6 && chance(2)) {
        say(b, "Resize v%zu - 4:1,1,2,2 -> f%zu;", from, n);
        x.side *= 2;
    } else if (x.side < 10 && chance(2)) {
        say(b, "Pad v%zu i64/8:0,0,1,2,0,0,1,0 %s -> f%zu;", from, chance(3) ? ":.3" : "", n);
        x.side += 2;
    } else if (chance(2)) {
        say(b, "Transpose v%zu -> f%zu perm=[0,1,3,2];", from, n);
    } else {
        say(b, "Slice v%zu i64/1:-1 i64/1:-999 i64/1:1 i64/1:-1 -> f%zu;", from, n);
    }
    finish(b, x.channels, x.side, &x);
}

static void check_graph(uint64_t seed) {
    static void (*const steps[])(struct builder *, size_t, struct image) = {
        add_conv,     add_conv, add_conv,   add_binary, add_binary,
        add_function, add_pool, add_concat, add_move};
    static struct builder b;
    b = (struct builder){0};
    seed_random(seed);
    const size_t channels = random_channels(), side = random_size(2, 6);
    say(&b, "input f0 %zux%zux%zux%zu:~;", random_size(1, 2), channels, side, side);
    finish(&b, channels, side, NULL);
    for (const size_t length = random_size(3, MOST_IMAGES - 1); b.count < length;) {
        const size_t from = chance(5) ? random_size(0, b.count - 1) : b.count - 1;
        steps[random_size(0, COUNT_OF(steps) - 1)](&b, from, b.images[from]);
    }
    if (chance(3)) {
        say(&b, "output %c%zu;", chance(2) ? 'q' : 'v', random_size(0, b.count - 2));
    }
    say(&b, "Identity %c%zu -> y", chance(2) ? 'q' : 'v', b.count - 1);
    check_against_floats(b.text);
}

static uint64_t graph_count = 200;

static void random_graphs_give_what_floats_give(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < graph_count; seed++) {
        check_graph(seed);
    }
}

/* An argument is the number of graphs. */
int main(int argc, char **argv) {
    graph_count = argc > 1 ? strtoull(argv[1], NULL, 10) : graph_count;
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_graphs_give_what_floats_give)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
