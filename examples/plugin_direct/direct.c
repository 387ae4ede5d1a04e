/* convoy's own direct kernels, unchanged, as a plugin: kit_direct_6x16_avx2 and the others. To try
 * an idea on them, copy tiled.c here, edit it, and race it against the original. */
#define KERNEL_PREFIX "kit_"
#include "kit/kit.h"

#include "kernels/direct/tiled.c" // NOLINT(bugprone-suspicious-include)
