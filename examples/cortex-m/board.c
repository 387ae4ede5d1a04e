/* All that lies between the reset and main, and the board's own measurements. */
#include "board.h"

#include "host.h"

/* From the linker script. */
extern uint32_t flash_start[], flash_end[], data_in_flash[];
extern uint32_t data_start[], data_end[], bss_end[], stack_top[];

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define FULL_ACCESS_TO_FPU (0xFU << 20)

/* It counts down at 25 MHz. */
struct timer {
    uint32_t enabled, value, reload;
};
#define TIMER ((volatile struct timer *)0x40000000)

enum {
    TICK_NANOSECONDS = 40,
    INSTRUCTION_NANOSECONDS = 1 << 7,
    UNTOUCHED = 0x5AC3A53C /* fills the stack at first, to show later how far it has reached */
};

int main(void);

static size_t bytes_between(const void *start, const void *end) {
    return (uintptr_t)end - (uintptr_t)start;
}

static void fill(volatile uint32_t *start, size_t bytes, uint32_t value) {
    for (size_t i = 0; i < bytes / sizeof *start; i++) {
        start[i] = value;
    }
}

void reset(void) {
    COPROCESSOR_ACCESS |= FULL_ACCESS_TO_FPU;
    __asm__ volatile("dsb\nisb" : : : "memory");

    for (size_t i = 0; i < bytes_between(data_start, data_end) / sizeof(uint32_t); i++) {
        data_start[i] = data_in_flash[i];
    }
    fill(data_end, bytes_between(data_end, bss_end), 0);

    const size_t margin = 64; /* for the frame of `fill` itself */
    const char *stack_pointer;
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer));
    fill(bss_end, bytes_between(bss_end, stack_pointer) - margin, UNTOUCHED);

    host_exit(main() == 0);
}

static void fault(void) {
    host_fail("the processor took a fault");
}

/* Other faults are disabled, so they arrive as hard ones. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*non_maskable_interrupt)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};

size_t flash_bytes(void) {
    return bytes_between(flash_start, flash_end);
}

size_t variable_bytes(void) {
    return bytes_between(data_start, bss_end);
}

size_t stack_bytes(void) {
    const volatile uint32_t *word = bss_end;
    while (*word == UNTOUCHED) {
        word++;
    }
    return (uintptr_t)stack_top - (uintptr_t)word;
}

void start_counting(void) {
    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->enabled = 1;
}

uint32_t instructions_counted(void) {
    const uint64_t nanoseconds = (uint64_t)(UINT32_MAX - TIMER->value) * TICK_NANOSECONDS;
    return (uint32_t)((nanoseconds + INSTRUCTION_NANOSECONDS / 2) / INSTRUCTION_NANOSECONDS);
}
