#if defined(__clang__)
#pragma clang attribute push(__attribute__((target(CONVOY_INSTRUCTIONS))), apply_to = function)
#else
#define CONVOY_PRAGMA(words) _Pragma(#words)
#define CONVOY_USE(instructions) CONVOY_PRAGMA(GCC target(instructions))
#pragma GCC push_options
CONVOY_USE(CONVOY_INSTRUCTIONS)
#endif
