#ifndef CONVOY_MEASURE_MEDIAN_H
#define CONVOY_MEASURE_MEDIAN_H

#include <stddef.h>

/* Of any values, which it leaves sorted. NaN for none. */
double convoy_median(double *values, size_t count);

#endif
