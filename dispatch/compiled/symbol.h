/* A compiled model holds packed data, which only the same version of the kernels can read. So it
 * reaches the runtime through a symbol whose name ends in a hash of the library's sources. With any
 * other build of the library, it fails to link or to load. */
#ifndef CONVOY_DISPATCH_COMPILED_SYMBOL_H
#define CONVOY_DISPATCH_COMPILED_SYMBOL_H

/* The name of this build's struct convoy_runtime. */
extern const char convoy_runtime_symbol[];

#endif
