/* Fingerprints of the kernels' code. They go into the tuning file's keys, so that a winner is
 * forgotten once any competitor has been edited. */
#ifndef CONVOY_DISPATCH_TUNING_FINGERPRINT_H
#define CONVOY_DISPATCH_TUNING_FINGERPRINT_H

#include <stdint.h>

/* Of the sources that this library was built from. */
uint32_t convoy_builtin_fingerprint(void);

/* Of the registered plugins: their names, and the machine code of the objects that hold them. */
uint32_t convoy_plugin_fingerprint(void);

#endif
