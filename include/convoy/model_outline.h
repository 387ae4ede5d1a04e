/* What an ONNX file declares that it takes and gives. Reading this loads no weights and needs no
 * shapes, and it works for a model that convoy cannot run. */
#ifndef CONVOY_MODEL_OUTLINE_H
#define CONVOY_MODEL_OUTLINE_H

#include "convoy/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An input or an output. Later releases may append fields. */
typedef struct convoy_declared_tensor {
    const char *name;
    int type;              /* ONNX's number, as in convoy_type; 0 if the file gives none */
    const char *type_name; /* "float32"; "unknown" for 0, as for a sequence or a map */
    bool has_shape;        /* if not, even the rank is open, and `rank` is 0 */
    size_t rank;
    const int64_t *dims;        /* -1 where a dimension is open */
    const char *const *symbols; /* the name of each open dimension, or else null */
} convoy_declared_tensor;

typedef struct convoy_outline convoy_outline;

/* The caller owns the outline, which keeps no file open. Thread-safe. CONVOY_IO_ERROR means an
 * unreadable file, CONVOY_INVALID a damaged one, and CONVOY_UNSUPPORTED one above a limit. Those
 * and CONVOY_OUT_OF_MEMORY leave `*outline` null. */
CONVOY_API convoy_status convoy_outline_read(const char *path, convoy_outline **outline);

/* The same from memory, which may be freed afterwards. */
CONVOY_API convoy_status convoy_outline_read_memory(const void *bytes, size_t size,
                                                    convoy_outline **outline);

/* Accepts null. */
CONVOY_API void convoy_outline_destroy(convoy_outline *outline);

/* The inputs and outputs are those of the loaded model, in the same order. What these return lasts
 * as long as `outline`; an index out of range gives null. */
CONVOY_API size_t convoy_outline_input_count(const convoy_outline *outline);
CONVOY_API size_t convoy_outline_output_count(const convoy_outline *outline);
CONVOY_API const convoy_declared_tensor *convoy_outline_input(const convoy_outline *outline,
                                                              size_t index);
CONVOY_API const convoy_declared_tensor *convoy_outline_output(const convoy_outline *outline,
                                                               size_t index);

#ifdef __cplusplus
}
#endif

#endif
