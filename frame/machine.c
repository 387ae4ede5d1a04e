#include "frame/machine.h"

#include "dispatch/dispatcher.h"
#include "frame/text.h"

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor) TEXT_OF(major) "." TEXT_OF(minor)
#ifdef __clang__
#define COMPILER "Clang " VERSION_TEXT(__clang_major__, __clang_minor__)
#else
#define COMPILER "GCC " VERSION_TEXT(__GNUC__, __GNUC_MINOR__)
#endif

struct machine machine_of(const convoy_dispatcher *dispatcher) {
    return (struct machine){dispatcher->isa, dispatcher->threads};
}

const char *compiler_name(void) {
    return COMPILER;
}

void print_machine(const struct machine *machine) {
    char cpu[CPU_NAME_BYTES];
    print_text("CPU: %s, %s, %zu thread%s, built by " COMPILER "\n", convoy_cpu_name(cpu),
               convoy_isa_name(machine->isa), machine->threads, machine->threads == 1 ? "" : "s");
}

json_t *describe_machine(const struct machine *machine) {
    char cpu[CPU_NAME_BYTES];
    return json_pack("{so ss sI ss}", "cpu", json_text(convoy_cpu_name(cpu)), "isa",
                     convoy_isa_name(machine->isa), "threads", (json_int_t)machine->threads,
                     "compiler", COMPILER);
}
