/* What this CPU, and its operating system, can run. */
#ifndef CONVOY_DISPATCH_CPU_H
#define CONVOY_DISPATCH_CPU_H

#include "convoy/status.h"
#include "kernels/kernel.h"

#include <stddef.h>
#include <stdint.h>

/* A bit for each instruction set, together with cpu_feature bits. */
typedef unsigned isa_set;
#define ISA_BIT(isa) (1U << (isa))
#define FEATURE_BITS (~0U << 8)

struct x86_registers {
    uint32_t leaf1_ecx, leaf7_ebx;   /* CPUID; zero for a leaf that the CPU lacks */
    uint64_t xcr0;                   /* XGETBV: the registers that the operating system saves */
    uint32_t leaf7_ecx, leaf7_1_eax; /* CPUID again, for the features */
};

/* A pure function, so that tests can describe any machine. */
isa_set convoy_decode_x86(struct x86_registers registers);

/* Always includes ISA_GENERIC. Thread-safe. */
isa_set convoy_cpu_isas(void);

/* Thread-safe. */
struct core convoy_cpu_core(void);

/* The sets that remain under a ceiling, and the features that work on their registers. */
isa_set convoy_isas_up_to(enum isa ceiling);

static inline bool can_run(isa_set available, const struct conv_kernel *kernel) {
    const isa_set needed = ISA_BIT(kernel->isa) | kernel->features;
    return (available & needed) == needed;
}

enum isa convoy_best_isa(isa_set isas);
const char *convoy_isa_name(enum isa isa);

/* The best set's name, and any feature after it, as `convoy compile --isa` takes them: "neon+dot".
 */
const char *convoy_target_name(isa_set isas);

/* Any set but scalar. Ignores letter case. Fails listing the valid names. */
convoy_status convoy_read_isa(const char *name, enum isa *isa);

enum {
    CPU_NAME_BYTES = 96
};

/* Tells CPU models apart: "AMD EPYC (family 26 model 2)". Returns `name`. */
char *convoy_cpu_name(char name[CPU_NAME_BYTES]);

#endif
