/* The optional part of the kit: the GEMM tile, its packer, and the copies that feed it. It is one
 * source so that a plugin's build need not list ours. */
#include "kit/kit.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "kernels/gemm/gemm.c"
#include "kernels/gemm/panels.c"
#include "kernels/prologue/load.c"
#include "kernels/tensor/transpose.c"
// NOLINTEND(bugprone-suspicious-include)
