/* Everything that goes to standard error: errors, warnings, notices and progress. */
#ifndef CONVOY_FRAME_REPORT_H
#define CONVOY_FRAME_REPORT_H

#include "convoy/status.h"

#include <stdarg.h>
#include <stddef.h>

enum exit_code {
    EXIT_OK = 0,
    EXIT_FAILED = 1, /* bad input, or a failed check */
    EXIT_USAGE = 2
};

/* Prints "convoy: MESSAGE" and returns EXIT_FAILED. */
__attribute__((format(printf, 1, 2))) enum exit_code report_error(const char *format, ...);

__attribute__((format(printf, 1, 2))) void report_warning(const char *format, ...);
__attribute__((format(printf, 1, 2))) void report_notice(const char *format, ...);

/* What the three above share. `label` goes before the message. */
__attribute__((format(printf, 2, 0))) void report_line(const char *label, const char *format,
                                                       va_list values);

/* EXIT_OK for CONVOY_OK. Otherwise reports convoy_last_error() and returns EXIT_FAILED. */
enum exit_code report_status(convoy_status status);

/* Draws a bar when standard error is a terminal. It is cheap enough to call for every item. */
void show_progress(const char *activity, size_t done, size_t total);

/* Wipes the bar: call it before printing results. Reports wipe it themselves. */
void clear_progress(void);

#endif
