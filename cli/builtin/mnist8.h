/* The bytes of mnist8.onnx, which embed.cmake turns into C at build time. */
#ifndef CONVOY_CLI_BUILTIN_MNIST8_H
#define CONVOY_CLI_BUILTIN_MNIST8_H

#include "frame/runner.h"

extern const struct embedded_model builtin_mnist8;

#endif
