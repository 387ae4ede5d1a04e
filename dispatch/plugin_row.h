/* Fits a user's convoy_kernel to the contract of the built-in ones. */
#ifndef CONVOY_DISPATCH_PLUGIN_ROW_H
#define CONVOY_DISPATCH_PLUGIN_ROW_H

#include "convoy/kernel.h"
#include "kernels/kernel.h"

/* `user` has been validated. It becomes the row's variant, and must last as long. */
struct conv_kernel convoy_plugin_row(const convoy_kernel *user, enum isa isa);

#endif
