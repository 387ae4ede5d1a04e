/* Text files as people save them. Windows and spreadsheets save "Unicode text" as UTF-16. */
#ifndef CONVOY_STUDY_DECODE_H
#define CONVOY_STUDY_DECODE_H

#include <stdbool.h>
#include <stddef.h>

/* Copies a file to `text`, which is zeroed and has room for 2 * size + 1 bytes. UTF-16 with a
 * byte-order mark becomes UTF-8. False if that is damaged, or the file holds a null character. */
bool convoy_decode_text(const void *file, size_t size, char *text);

#endif
