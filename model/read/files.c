#include "model/read/files.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "model/bounds.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Without O_NONBLOCK, opening a pipe would wait for a writer. */
static convoy_status open_file(const char *path, int *file, size_t *size) {
    *file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*file < 0) {
        return FAIL(CONVOY_IO_ERROR, "cannot open the file: %m");
    }
    struct stat info;
    if (fstat(*file, &info) != 0 || !S_ISREG(info.st_mode)) {
        close(*file);
        return FAIL(CONVOY_IO_ERROR, "not a regular file");
    }
    *size = (size_t)info.st_size;
    return CONVOY_OK;
}

static convoy_status read_range(int file, size_t offset, size_t size, char *to) {
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file, to + done, size - done, (off_t)(offset + done));
        if (got == 0) {
            return FAIL(CONVOY_IO_ERROR, "the file shrank while it was being read");
        }
        if (got < 0 && errno != EINTR) {
            return FAIL(CONVOY_IO_ERROR, "cannot read the file: %m");
        }
        done += got < 0 ? 0 : (size_t)got;
    }
    return CONVOY_OK;
}

static convoy_status read_whole(int file, size_t size, void **bytes) {
    if (size > MAX_FILE_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED, "the file's %zu bytes are above the limit of %zu", size,
                    MAX_FILE_BYTES);
    }
    *bytes = convoy_allocate(size, 1);
    return *bytes ? read_range(file, 0, size, *bytes) : FAIL_OUT_OF_MEMORY();
}

convoy_status convoy_read_model_file(const char *path, void **bytes, size_t *size) {
    *bytes = NULL;
    int file;
    TRY(open_file(path, &file, size));
    const convoy_status status = read_whole(file, *size, bytes);
    close(file);
    return status;
}

/* The length of a path up to and including its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Resolves `name` in the folder that holds `neighbour`, following links. */
static bool resolve_beside(const char *neighbour, const char *name, char resolved[PATH_MAX]) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s%s", folder_length(neighbour), neighbour, name) >=
        PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    return realpath(path, resolved) != NULL;
}

static bool is_under_folder_of(const char *resolved, const char *neighbour) {
    char folder[PATH_MAX];
    if (!resolve_beside(neighbour, ".", folder)) {
        return false;
    }
    const size_t length = strlen(folder);
    return strncmp(resolved, folder, length) == 0 && (length == 1 || resolved[length] == '/');
}

static bool climbs(const char *location) {
    for (const char *dots = location; (dots = strstr(dots, "..")) != NULL; dots += 2) {
        if ((dots == location || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0')) {
            return true;
        }
    }
    return false;
}

/* Download caches link a model and its data into one store, so the folder of a linked model's
 * target counts as its own too. */
static convoy_status confine(const char *model_path, const char *location, char path[PATH_MAX]) {
    if (location[0] == '/' || climbs(location)) {
        return FAIL(CONVOY_INVALID, "it is outside the model's folder");
    }
    if (!resolve_beside(model_path, location, path)) {
        return FAIL(CONVOY_IO_ERROR, "cannot open the file: %m");
    }
    char target[PATH_MAX];
    if (!is_under_folder_of(path, model_path) &&
        !(realpath(model_path, target) && is_under_folder_of(path, target))) {
        return FAIL(CONVOY_INVALID, "it links outside the model's folder");
    }
    return CONVOY_OK;
}

static convoy_status read_part(struct heap *heap, int file, size_t file_size, size_t offset,
                               size_t size, const void **data) {
    if (size_add(offset, size) > file_size) {
        return FAIL(CONVOY_INVALID, "the file is truncated: it has %zu bytes, not %zu from %zu on",
                    file_size, size, offset);
    }
    char *bytes = convoy_heap_allocate(heap, size, 1);
    *data = bytes;
    return bytes ? read_range(file, offset, size, bytes) : CONVOY_OUT_OF_MEMORY;
}

convoy_status convoy_read_external_data(struct heap *heap, const char *model_path,
                                        const char *location, size_t offset, size_t size,
                                        const void **data) {
    char path[PATH_MAX];
    TRY(confine(model_path, location, path));
    int file;
    size_t file_size;
    TRY(open_file(path, &file, &file_size));
    const convoy_status status = read_part(heap, file, file_size, offset, size, data);
    close(file);
    return status;
}
