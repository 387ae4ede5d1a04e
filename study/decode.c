/* Without iconv, whose UTF-16 is a module that small systems leave out. */
#include "study/decode.h"

#include <stdint.h>
#include <string.h>

enum {
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    SURROGATE_BITS = 0x3FF
};

static char *append_utf8(char *text, uint32_t code) {
    static const unsigned char first_bits[] = {0, 0xC0, 0xE0, 0xF0};
    size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *text++ = (char)(first_bits[more] | code >> 6 * more);
    while (more-- > 0) {
        *text++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    }
    return text;
}

static uint32_t unit_at(const unsigned char *bytes, size_t at) {
    const bool big_endian = bytes[0] == 0xFE;
    return (uint32_t)bytes[at + !big_endian] << 8 | bytes[at + big_endian];
}

static bool from_utf16(const unsigned char *bytes, size_t size, char *text) {
    for (size_t at = 2; at + 1 < size; at += 2) {
        uint32_t code = unit_at(bytes, at);
        if ((code & ~SURROGATE_BITS) == HIGH_SURROGATE) {
            at += 2;
            const uint32_t low = at + 1 < size ? unit_at(bytes, at) : 0;
            if ((low & ~SURROGATE_BITS) != LOW_SURROGATE) {
                return false;
            }
            code = 0x10000 + ((code & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
        } else if (code == 0 || (code & ~SURROGATE_BITS) == LOW_SURROGATE) {
            return false;
        }
        text = append_utf8(text, code);
    }
    return size % 2 == 0;
}

bool convoy_decode_text(const void *file, size_t size, char *text) {
    if (size >= 2 && (memcmp(file, "\xFF\xFE", 2) == 0 || memcmp(file, "\xFE\xFF", 2) == 0)) {
        return from_utf16(file, size, text);
    }
    if (size > 0) {
        memcpy(text, file, size);
    }
    return strlen(text) == size;
}
