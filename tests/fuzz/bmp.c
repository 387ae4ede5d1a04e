#include "cli/formats/picture.h"
#include "core/memory.h"

enum {
    MAX_PIXELS = 1 << 14 /* larger pictures take no other paths, only more time */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct picture picture = {0};
    decode_bmp((struct bytes){data, size}, (struct decoding){MAX_PIXELS, WHITE_IN_USE}, &picture);
    convoy_release(picture.pixels);
    return 0;
}
