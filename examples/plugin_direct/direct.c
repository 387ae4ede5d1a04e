/* convoy's own direct kernels, unchanged, as a plugin: kit_direct_6x16_avx2 and the others. To try
 * an idea on them, copy tiled.c here, edit it, and race it against the original. */
#include "kernels/direct/tiled.c"

#if LANES > 4
#include "kernels/direct/dot.c"
#endif
