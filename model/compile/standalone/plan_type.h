/* Finds which struct a kernel's plan is, from the kernel's source. */
#ifndef CONVOY_MODEL_COMPILE_STANDALONE_PLAN_TYPE_H
#define CONVOY_MODEL_COMPILE_STANDALONE_PLAN_TYPE_H

#include "model/compile/extract/linker.h"

/* `kernel` is a linked task_fn. Its first parameter is followed through any calls, until it is
 * cast, assigned or passed to a pointer to a struct. Returns that struct's tag. Shared code may see
 * only a plan's first member, so of several structs it is the largest. */
const struct entity *plan_type_of(struct linker *linker, const struct entity *kernel);

#endif
