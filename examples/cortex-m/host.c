#include "host.h"

#include <stdint.h>
#include <string.h>

/* Arm's numbers for the operations, and for the reasons to stop. */
enum {
    SYS_OPEN = 0x01,
    SYS_WRITE = 0x05,
    SYS_READ = 0x06,
    SYS_EXIT = 0x18,
    STOPPED_BY_AN_ERROR = 0x20023,
    STOPPED_NORMALLY = 0x20026
};

static uintptr_t ask(uintptr_t operation, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uintptr_t ask_with(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    const uintptr_t arguments[] = {first, second, third};
    return ask(operation, (uintptr_t)arguments);
}

int host_open(const char *name, enum host_mode mode) {
    return (int)ask_with(SYS_OPEN, (uintptr_t)name, mode, strlen(name));
}

size_t host_read(int file, void *to, size_t bytes) {
    return bytes - ask_with(SYS_READ, (uintptr_t)file, (uintptr_t)to, bytes);
}

void host_write(int file, const void *from, size_t bytes) {
    if (ask_with(SYS_WRITE, (uintptr_t)file, (uintptr_t)from, bytes) != 0) {
        host_exit(false);
    }
}

void host_print(int file, const char *text) {
    host_write(file, text, strlen(text));
}

void host_print_number(int file, size_t number) {
    char digits[10];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    host_write(file, digits + first, sizeof digits - first);
}

void host_exit(bool success) {
    for (;;) {
        ask(SYS_EXIT, success ? STOPPED_NORMALLY : STOPPED_BY_AN_ERROR);
    }
}

void host_fail(const char *message) {
    const int errors = host_open(HOST_TERMINAL, HOST_APPEND);
    host_print(errors, message);
    host_print(errors, "\n");
    host_exit(false);
}
