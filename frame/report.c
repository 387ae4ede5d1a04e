#include "frame/report.h"

#include "frame/text.h"

#include <stdio.h>

enum {
    BAR_CELLS = 30,
    NO_BAR = -1
};

static int shown_percent = NO_BAR;

void clear_progress(void) {
    if (shown_percent != NO_BAR) {
        fputs("\r\033[K", stderr);
        shown_percent = NO_BAR;
    }
}

void show_progress(const char *activity, size_t done, size_t total) {
    static int on_terminal = -1;
    if (on_terminal < 0) {
        on_terminal = is_terminal(stderr);
    }
    const int percent = done < total ? (int)(100.0 * (double)done / (double)total) : 100;
    if (!on_terminal || percent == shown_percent) {
        return;
    }
    char bar[BAR_CELLS + 1] = {0};
    for (int cell = 0; cell < BAR_CELLS; cell++) {
        bar[cell] = cell < percent * BAR_CELLS / 100 ? '#' : '-';
    }
    fprintf(stderr, "\r%s [%s] %3d%%\033[K", activity, bar, percent);
    shown_percent = percent;
}

void report_line(const char *label, const char *format, va_list values) {
    clear_progress();
    fflush(stdout); /* keeps results and reports in order when they share a file */
    fprintf(stderr, "convoy: %s", label);
    vprint_text(stderr, format, values);
    fputc('\n', stderr);
}

enum exit_code report_error(const char *format, ...) {
    va_list values;
    va_start(values, format);
    report_line("", format, values);
    va_end(values);
    return EXIT_FAILED;
}

void report_warning(const char *format, ...) {
    va_list values;
    va_start(values, format);
    report_line("warning: ", format, values);
    va_end(values);
}

void report_notice(const char *format, ...) {
    va_list values;
    va_start(values, format);
    report_line("", format, values);
    va_end(values);
}

enum exit_code report_status(convoy_status status) {
    return status == CONVOY_OK ? EXIT_OK : report_error("%s", convoy_last_error());
}
