#include "cli/profile/profile.h"
#include "core/size.h"
#include "frame/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    WIDEST_NAME = 43 /* some exporters write hundreds of characters; the JSON has them all */
};

struct widths {
    int name, kernel;
};

static struct widths find_widths(const struct profile *profile) {
    size_t name = strlen("layer"), kernel = strlen("kernel");
    for (size_t i = 0; i < profile->times->layer_count; i++) {
        name = size_max(name, strlen(profile->times->layers[i].layer->name));
        kernel = size_max(kernel, strlen(profile->times->layers[i].layer->kernel));
    }
    return (struct widths){.name = (int)size_min(name, WIDEST_NAME), .kernel = (int)kernel};
}

static void print_cell(int width, int decimals, double value, const char *unit) {
    if (isfinite(value)) {
        printf(" %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
    } else {
        printf(" %*s", width, "-");
    }
}

static void print_name(const char *name, int width) {
    const int kept = (WIDEST_NAME - 3) / 2;
    if (strlen(name) > WIDEST_NAME) {
        print_text("%.*s...%s", kept, name, name + strlen(name) - kept);
    } else {
        print_text("%-*s", width, name);
    }
}

static void print_row(const struct profile *profile, const convoy_layer_profile *row,
                      struct widths widths) {
    const struct layer_rates rates = rates_of(profile, row);
    print_name(row->layer->name, widths.name);
    print_text("  %-*s %-7s", widths.kernel, row->layer->kernel, type_of(row->layer));
    print_cell(10, 2, row->time.median_us, "");
    print_cell(6, 1, 100 * rates.share, "%");
    printf(" %11" PRIu64 " %11" PRIu64 " %9" PRIu64, row->layer->flops, row->executed,
           row->layer->bytes);
    print_cell(7, 1, rates.flops_per_byte, "");
    print_cell(8, 1, rates.gflops, "");
    print_cell(5, 0, 100 * rates.fma_share, "%");
    print_cell(5, 0, 100 * rates.bandwidth_share, "%");
    char text[LAYER_TEXT_BYTES];
    const char *shape = shape_of(row->layer, text);
    printf(" %-*s%s\n", shape ? 5 : 0, rates.level->name, shape ? shape : "");
}

static void print_summary(const struct profile *profile) {
    printf("\nWhole run       %.2f us; the layers add up to %.2f us (%.0f%%)\n",
           profile->times->whole.median_us, profile->layer_sum_us,
           100 * profile->layer_sum_us / profile->times->whole.median_us);
    printf("Working memory  %zu bytes of activations and scratch\n",
           convoy_model_scratch_bytes(profile->runner->model));
    printf("FMA peak        %.1f GFLOP/s\nBandwidth      ", profile->peak_gflops);
    for (size_t i = 0; i < MEMORY_LEVELS; i++) {
        printf("%s %s %.0f", i ? "," : "", profile->levels[i].name,
               profile->levels[i].gigabytes_per_second);
    }
    printf(" GB/s\nTiming          median of %zu rounds on the %s clock (%s)\n",
           profile->times->whole.count, convoy_clock_kind_name(profile->clock->kind),
           profile->clock->name);
    puts("\nGFLOP/s counts nominal flops, so it is effective for Winograd and FFT. FMA counts "
         "executed "
         "operations.");
}

void print_profile_table(const struct profile *profile) {
    const struct widths widths = find_widths(profile);
    print_runner(profile->runner);
    putchar('\n');
    printf("%-*s  %-*s %-7s %10s %6s %11s %11s %9s %7s %8s %5s %9s  %s\n", widths.name, "layer",
           widths.kernel, "kernel", "type", "us", "share", "flops", "executed", "bytes", "flop/B",
           "GFLOP/s", "FMA", "bandwidth", "SHAPE");
    for (size_t i = 0; i < profile->times->layer_count; i++) {
        print_row(profile, &profile->times->layers[i], widths);
    }
    print_summary(profile);
}
