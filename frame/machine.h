/* Where a figure was measured. */
#ifndef CONVOY_FRAME_MACHINE_H
#define CONVOY_FRAME_MACHINE_H

#include "convoy/dispatcher.h"
#include "frame/json.h"
#include "kernels/isa.h"

struct machine {
    enum isa isa;
    size_t threads;
};

struct machine machine_of(const convoy_dispatcher *dispatcher);

/* One line with the CPU, instruction set, threads and compiler. */
void print_machine(const struct machine *machine);

/* The same as a JSON object. */
json_t *describe_machine(const struct machine *machine);

/* What built this program: "GCC 12.2". */
const char *compiler_name(void);

#endif
