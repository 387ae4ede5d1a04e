/* How convoy reports failure. The library never exits, and prints only when asked to be verbose. */
#ifndef CONVOY_STATUS_H
#define CONVOY_STATUS_H

#if defined(__GNUC__) && !defined(_WIN32)
#define CONVOY_API __attribute__((visibility("default")))
#else
#define CONVOY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum convoy_status {
    CONVOY_OK = 0,
    CONVOY_INVALID = 1,     /* the input is wrong */
    CONVOY_UNSUPPORTED = 2, /* the input is valid, but convoy or this CPU cannot run it */
    CONVOY_OUT_OF_MEMORY = 3,
    CONVOY_IO_ERROR = 4
} convoy_status;

/* Why this thread's most recent failed call failed, naming the offending value or node.
 * Never null. The library owns the text, which lasts until the thread's next failed call. */
CONVOY_API const char *convoy_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
