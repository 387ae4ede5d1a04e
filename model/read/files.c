#include "model/read/files.h"

#include "core/error.h"
#include "core/size.h"
#include "model/bounds.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

struct file_mapping {
    void *start;
    size_t size;
    struct file_mapping *older;
};

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Some file systems cannot map, so reading is the fallback. */
static convoy_status map_or_read(struct heap *heap, struct files *files, int file, size_t offset,
                                 bool map, struct file_bytes *bytes) {
    struct file_mapping *mapping = convoy_heap_allocate(heap, 1, sizeof *mapping);
    if (!mapping) {
        return CONVOY_OUT_OF_MEMORY;
    }
    const size_t lead = offset % page_bytes(), size = lead + bytes->size;
    void *start =
        map ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, (off_t)(offset - lead)) : MAP_FAILED;
    if (start != MAP_FAILED) {
        *mapping = (struct file_mapping){start, size, files->mappings};
        files->mappings = mapping;
        *bytes = (struct file_bytes){(char *)start + lead, bytes->size, true};
        return convoy_heap_charge(heap, size);
    }
    char *room = convoy_heap_allocate(heap, bytes->size, 1);
    bytes->data = room;
    return room ? read_range(file, offset, bytes->size, room) : CONVOY_OUT_OF_MEMORY;
}

void convoy_release_pages(const void *data, size_t size) {
    const size_t lead = (uintptr_t)data % page_bytes();
    if (size >= page_bytes()) {
        madvise((char *)data - lead, lead + size, MADV_DONTNEED);
    }
}

void convoy_unmap_files(struct files *files) {
    for (; files->mappings; files->mappings = files->mappings->older) {
        munmap(files->mappings->start, files->mappings->size);
    }
}

convoy_status convoy_read_model_file(struct heap *heap, struct files *files) {
    int file;
    size_t *size = &files->model.size;
    TRY(open_file(files->path, &file, size));
    const convoy_status status =
        *size > MAX_FILE_BYTES
            ? FAIL(CONVOY_UNSUPPORTED, "the file's %zu bytes are above the limit of %zu", *size,
                   MAX_FILE_BYTES)
            : map_or_read(heap, files, file, 0, true, &files->model);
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

convoy_status convoy_read_external_data(struct heap *heap, struct files *files,
                                        const char *location, size_t offset, size_t size,
                                        struct file_bytes *bytes) {
    enum {
        WORTH_MAPPING = 1 << 16
    };
    char path[PATH_MAX];
    TRY(confine(files->path, location, path));
    int file;
    size_t file_size;
    TRY(open_file(path, &file, &file_size));
    *bytes = (struct file_bytes){.size = size};
    const convoy_status status =
        size_add(offset, size) > file_size
            ? FAIL(CONVOY_INVALID, "the file is truncated: it has %zu bytes, not %zu from %zu on",
                   file_size, size, offset)
            : map_or_read(heap, files, file, offset, size >= WORTH_MAPPING, bytes);
    close(file);
    return status;
}
