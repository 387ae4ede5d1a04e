#include "frame/files.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_PIPE_BYTES = 1 << 16
};

static convoy_status fail_system(const char *action, const char *path) {
    return FAIL(CONVOY_IO_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

static convoy_status fail_too_large(const char *path, size_t limit) {
    return FAIL(CONVOY_UNSUPPORTED, "%s is larger than the limit of %zu MiB", path, limit >> 20);
}

void release_bytes(struct bytes *bytes) {
    convoy_release((void *)bytes->data);
    *bytes = (struct bytes){0};
}

static convoy_status read_stream(FILE *stream, const char *path, size_t limit,
                                 struct bytes *bytes) {
    struct stat facts;
    const bool sized = fstat(fileno(stream), &facts) == 0 && S_ISREG(facts.st_mode);
    if (sized && (size_t)facts.st_size > limit) {
        return fail_too_large(path, limit);
    }
    /* The spare byte shows whether the end was reached. */
    size_t capacity = sized ? (size_t)facts.st_size + 1 : FIRST_PIPE_BYTES;
    for (; bytes->size <= limit; capacity = size_min(2 * capacity, limit + 1)) {
        unsigned char *data = convoy_allocate(capacity, 1);
        if (!data) {
            return FAIL_OUT_OF_MEMORY();
        }
        size_t size = bytes->size;
        if (size) {
            memcpy(data, bytes->data, size);
        }
        release_bytes(bytes);
        size += fread(data + size, 1, capacity - size, stream);
        *bytes = (struct bytes){data, size};
        if (ferror(stream)) {
            return fail_system("read", path);
        }
        if (feof(stream)) {
            return CONVOY_OK;
        }
    }
    return fail_too_large(path, limit);
}

convoy_status read_file(const char *path, size_t limit, struct bytes *bytes) {
    *bytes = (struct bytes){0};
    FILE *stream = fopen(path, "rb");
    if (!stream) {
        return fail_system("open", path);
    }
    const convoy_status status = read_stream(stream, path, limit, bytes);
    fclose(stream);
    if (status != CONVOY_OK) {
        release_bytes(bytes);
    }
    return status;
}

convoy_status blame(const char *path, convoy_status status) {
    return status == CONVOY_OK ? CONVOY_OK : FAIL(status, "%s: %s", path, convoy_last_error());
}

convoy_status format_path(char path[PATH_MAX], const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(path, PATH_MAX, format, values);
    va_end(values);
    return length >= 0 && length < PATH_MAX
               ? CONVOY_OK
               : FAIL(CONVOY_INVALID, "the path %.60s... is too long", path);
}

convoy_status list_folder(const char *path, int (*wanted)(const struct dirent *),
                          struct listing *listing) {
    *listing = (struct listing){0};
    const int count = scandir(path, &listing->entries, wanted, versionsort);
    if (count < 0) {
        return fail_system("open the folder", path);
    }
    listing->count = (size_t)count;
    return CONVOY_OK;
}

void release_listing(struct listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->entries[i]);
    }
    free((void *)listing->entries);
}

static convoy_status make_folder(const char *path) {
    struct stat facts;
    if (mkdir(path, 0777) == 0) {
        return CONVOY_OK;
    }
    const int cause = errno;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        return CONVOY_OK;
    }
    errno = cause;
    return fail_system("create the folder", path);
}

convoy_status make_folders(const char *path) {
    char parent[PATH_MAX];
    TRY(format_path(parent, "%s", path));
    for (char *slash = strchr(parent + (parent[0] == '/'), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        TRY(make_folder(parent));
        *slash = '/';
    }
    return make_folder(path);
}
