#include "convoy/measure.h"
#include "measure/median.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

double convoy_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

convoy_statistics convoy_summarize(double *samples_us, size_t count) {
    if (!samples_us || count == 0) {
        return (convoy_statistics){0};
    }
    const double median = convoy_median(samples_us, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += samples_us[i];
    }
    const double mean = sum / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (samples_us[i] - mean) * (samples_us[i] - mean);
    }
    return (convoy_statistics){
        .mean_us = mean,
        .stddev_us = count > 1 ? sqrt(squares / (double)(count - 1)) : 0,
        .median_us = median,
        .min_us = samples_us[0],
        .max_us = samples_us[count - 1],
        .count = count,
    };
}
