/* The two-dimensional Winograd transform of a layer's filters. */
#ifndef CONVOY_KERNELS_WINOGRAD_FILTERS_H
#define CONVOY_KERNELS_WINOGRAD_FILTERS_H

#include "kernels/gemm/panels.h"
#include "kernels/winograd/transforms.h"

/* From ONNX's order to [panel][point][input channel][channel in panel]. */
#define convoy_pack_winograd SIMD_NAME(convoy_pack_winograd)
void convoy_pack_winograd(struct winograd_form form, const struct panel_layout *panels,
                          const struct conv_filter *filter, const float *weights, float *packed);

#endif
