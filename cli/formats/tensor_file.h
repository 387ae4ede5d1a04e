/* A tensor from an .npy file or an ONNX .pb file, known by content. */
#ifndef CONVOY_CLI_FORMATS_TENSOR_FILE_H
#define CONVOY_CLI_FORMATS_TENSOR_FILE_H

#include "convoy/model.h"
#include "frame/files.h"

/* The path starts any message. Free `*tensor` with convoy_release; it is null after a failure. */
convoy_status load_tensor(const char *path, convoy_tensor **tensor);

/* The same from a file's contents. */
convoy_status decode_tensor(struct bytes file, convoy_tensor **tensor);

#endif
