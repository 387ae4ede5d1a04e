/* Comparing one run of a convolution with the reference, on whatever data it was given. */
#ifndef CONVOY_DISPATCH_CHECK_AUDIT_H
#define CONVOY_DISPATCH_CHECK_AUDIT_H

#include "dispatch/conv.h"

/* Outputs that are infinite or NaN in the reference are left out. Any other that the kernel makes
 * infinite or NaN has an infinite difference. An 8-bit layer passes only without any. */
struct audit {
    double difference;  /* the largest */
    double error;       /* that, over the largest reference value */
    double local_error; /* the largest of: difference / (the output's magnitude + the median one) */
    bool passed;        /* within the kernel's bound, allowing for sums that cancel */
};

/* `operands` are those of a run that has just finished. If it wrote over its residual, they
 * must give a copy of that. */
convoy_status convoy_audit(const convoy_conv *conv, const struct operands *operands,
                           struct audit *audit);

#endif
