/* The host's files and terminal, through semihosting, which QEMU and debug probes provide. */
#ifndef HOST_H
#define HOST_H

#include <stdbool.h>
#include <stddef.h>

enum host_mode {
    HOST_READ = 1,
    HOST_WRITE = 5,
    HOST_APPEND = 9
};

/* Written to, this is the standard output. Appended to, it is the standard error. */
#define HOST_TERMINAL ":tt"

/* Returns a handle, or -1. */
int host_open(const char *name, enum host_mode mode);

/* Returns how many bytes it read. */
size_t host_read(int file, void *to, size_t bytes);

void host_write(int file, const void *from, size_t bytes);
void host_print(int file, const char *text);
void host_print_number(int file, size_t number);

_Noreturn void host_exit(bool success);
_Noreturn void host_fail(const char *message);

#endif
