/* What the readers refuse, before they allocate for it. docs/command.md lists the same. */
#ifndef CONVOY_CLI_FORMATS_LIMITS_H
#define CONVOY_CLI_FORMATS_LIMITS_H

#include <stddef.h>

#define MAX_TENSOR_BYTES ((size_t)2 << 30) /* of a tensor or IDX file, stored or decoded */
#define MAX_PICTURE_BYTES ((size_t)512 << 20)
#define MAX_LABEL_BYTES ((size_t)64 << 20)
#define MAX_PICTURE_PIXELS ((size_t)128 * 1000 * 1000)

/* Deflate cannot pack more bytes than this into one, so a file that claims more is cut short. */
#define MAX_DEFLATE_RATIO 1032

#endif
