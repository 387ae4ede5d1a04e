/* Fits a user's convoy_kernel to the contract of the built-in ones. */
#ifndef CONVOY_DISPATCH_PLUGIN_ROW_H
#define CONVOY_DISPATCH_PLUGIN_ROW_H

#include "convoy/kernel.h"
#include "kernels/kernel.h"

/* `user` has been validated. It becomes the row's variant, and must last as long. */
struct conv_kernel convoy_plugin_row(const convoy_kernel *user, enum isa isa);

/* Whether the row is a plugin's that has `run_tasks`, and so may share threads and fuse. */
bool convoy_plugin_has_tasks(const struct conv_kernel *kernel);

/* How much of a plugin's plan is what the plugin packed. */
size_t convoy_plugin_packed_bytes(size_t plan_bytes);

#endif
