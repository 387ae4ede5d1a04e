/* A convolution whose kernel is decided: packed weights, which it may share, and a plan of its own.
 */
#ifndef CONVOY_DISPATCH_CONV_H
#define CONVOY_DISPATCH_CONV_H

#include "convoy/conv.h"
#include "dispatch/choice/choice.h"
#include "dispatch/plan.h"

struct convoy_conv {
    struct job job; /* the whole convolution */
    void *packed;   /* from convoy_shared_allocate */
    void *kernel_plan;
    bool needs_model; /* it has strides or a prologue, which convoy_conv_run cannot serve */
    struct conv_original *original; /* shared too; null unless it is to be audited */
    struct clamp packed_clamp;      /* the one that convoy_conv_create_int8 put into the numbers */
    struct conv_plan plan;
    struct choice choice;
};

/* Packs the weights for a plan made elsewhere. Fails only for lack of memory. */
convoy_status convoy_conv_from_plan(const struct conv_plan *plan,
                                    const struct conv_parameters *parameters, convoy_conv **conv);

/* convoy_conv_run_residual, for a layer of either type. */
convoy_status convoy_conv_run_any(const convoy_conv *conv, const void *input, const void *residual,
                                  void *output, void *scratch);

/* The request that `conv` carries out. */
struct conv_request convoy_conv_request(const convoy_conv *conv);

/* Plans another request on the kernel and the packed weights of `conv`: for another size of image,
 * other strides or a band of rows. CONVOY_INVALID if it needs other weights, and CONVOY_UNSUPPORTED
 * if the kernel refuses it. */
convoy_status convoy_conv_share(const convoy_conv *conv, const struct conv_request *request,
                                convoy_conv **sharing);

#endif
