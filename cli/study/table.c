#include "cli/study/results.h"
#include "core/size.h"
#include "frame/report.h"
#include "frame/style.h"
#include "frame/text.h"

#include <math.h>
#include <string.h>

/* In about four digits, with k, M or G for thousands, millions or billions. */
static void print_amount(double amount) {
    const char *prefix = " kMGTPE";
    for (; amount >= 9999.5 && prefix[1]; prefix++) {
        amount /= 1000;
    }
    if (isnan(amount)) {
        printf(" %7s ", "-");
    } else {
        printf(" %7.*f%c", *prefix != ' ' && amount < 99.95, amount, *prefix);
    }
}

static void print_us(int width, double us) {
    printf(" %*.*f", width, us < 10 ? 3 : us < 1000 ? 1 : 0, us);
}

static void print_ratio(const convoy_study_row *row) {
    char interval[64] = "-";
    if (!row->baseline) {
        printf(" %7s %15s", "-", "-");
        return;
    }
    const int decimals = row->ratio < 0.01 ? 4 : row->ratio < 10 ? 3 : 1;
    if (strcmp(row->kernel, row->baseline) == 0) {
        snprintf(interval, sizeof interval, "baseline");
    } else if (!isnan(row->ratio_low)) {
        snprintf(interval, sizeof interval, "%.*f-%.*f", decimals, row->ratio_low, decimals,
                 row->ratio_high);
    }
    printf(" %7.*f %15s", decimals, row->ratio, interval);
}

static bool has_counters(const convoy_study_row *row) {
    return !isnan(row->cycles) || !isnan(row->instructions) || !isnan(row->cache_misses);
}

static void print_row(const convoy_study_row *row, int kernel_width, bool with_counters) {
    print_text("  %-*s", kernel_width, row->kernel);
    if (row->failure) {
        set_style(stdout, STYLE_BAD);
        print_text(" wrong, so not timed: %s", row->failure);
        return;
    }
    print_us(9, row->median_us);
    print_ratio(row);
    printf(" %6zu %8.1f", row->rounds, row->gflops);
    if (isnan(row->peak_share)) {
        printf(" %5s", "-");
    } else {
        printf(" %4.0f%%", 100 * row->peak_share);
    }
    print_amount(row->executed);
    printf(" %7.1e", row->error);
    print_amount((double)row->packed_bytes);
    print_amount((double)row->scratch_bytes);
    print_us(8, row->pack_us);
    if (with_counters) {
        print_amount(row->cycles);
        print_amount(row->instructions);
        print_amount(row->cache_misses);
    }
}

static void print_title(const convoy_study_row *first) {
    set_style(stdout, STYLE_BOLD);
    print_text("\n%s", first->layer);
    set_style(stdout, STYLE_PLAIN);
    if (strcmp(first->layer, first->shape) != 0) {
        print_text("  %s", first->shape);
    }
    putchar('\n');
}

void print_layer_table(const struct results *results, size_t layer) {
    const convoy_study_row *rows = results->layers[layer].rows;
    const size_t count = results->layers[layer].count;
    clear_progress();
    if (layer == 0) {
        print_machine(&results->machine);
    }
    print_title(rows);
    if (rows->same_as) {
        print_text("  The same as %s.\n", rows->same_as);
        return;
    }
    size_t width = strlen("kernel");
    for (size_t i = 0; i < count; i++) {
        width = size_max(width, strlen(rows[i].kernel));
    }
    printf("  %-*s %9s %7s %15s %6s %8s %5s %8s %7s %8s %8s %8s%s\n", (int)width, "kernel", "us",
           "ratio", "95% interval", "rounds", "GFLOP/s", "peak", "executed", "error", "packed B",
           "scratch", "pack us", has_counters(rows) ? "   cycles   instr.   misses" : "");
    for (size_t i = 0; i < count; i++) {
        set_style(stdout, rows[i].ratio_low > 1 ? STYLE_GOOD : STYLE_PLAIN);
        print_row(&rows[i], (int)width, has_counters(rows));
        set_style(stdout, STYLE_PLAIN);
        putchar('\n');
    }
    for (size_t i = 0; i < count; i++) {
        if (rows[i].detail) {
            print_text("  %s is %s.\n", rows[i].kernel, rows[i].detail);
        }
    }
    fflush(stdout);
}

void print_table_notes(const struct results *results) {
    const convoy_study_row *first = results->layers[0].rows;
    puts("\nA ratio is the baseline's time over the kernel's, so above 1 the kernel is faster.\n"
         "GFLOP/s counts the direct algorithm's operations, so one that needs fewer can pass the "
         "FMA peak.");
    if (strcmp(first->cold, "none") != 0) {
        printf("%s evicted from the caches before each call.\n",
               strcmp(first->cold, "all") == 0 ? "All buffers were" : "The weights were");
    }
}
