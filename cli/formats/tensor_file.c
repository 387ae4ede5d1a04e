#include "cli/formats/tensor_file.h"

#include "cli/formats/bytes.h"
#include "cli/formats/limits.h"
#include "cli/formats/npy.h"
#include "core/error.h"
#include "model/read/tensor_proto.h"

static bool is_other_picture(struct bytes file) {
    enum {
        HEADER_BYTES = 12
    };
    return file.size > HEADER_BYTES &&
           (starts_with(file, "GIF8") || starts_with(file, "II*") ||
            memcmp(file.data, "MM\0*", 4) == 0 || memcmp(file.data + 7, "\0WEBP", 5) == 0 ||
            (file.data[0] == 0 && memcmp(file.data + 4, "ftyp", 4) == 0));
}

convoy_status decode_tensor(struct bytes file, convoy_tensor **tensor) {
    if (is_npy(file)) {
        return decode_npy(file, tensor);
    }
    if (file.size == 0) {
        return FAIL(CONVOY_INVALID, "the file is empty");
    }
    if (starts_with(file, "PK\3\4")) {
        return FAIL(CONVOY_INVALID, "it is a zip archive, such as an .npz or a PyTorch file; save "
                                    "one array with numpy.save");
    }
    if (is_other_picture(file)) {
        return FAIL(CONVOY_INVALID, "GIF, TIFF, WebP, HEIC and AVIF are not read; save the picture "
                                    "as PNG or JPEG");
    }
    const convoy_status status = convoy_tensor_proto_read(file.data, file.size, tensor);
    return status == CONVOY_INVALID
               ? FAIL(status, "not an .npy file, nor a sound .pb tensor: %s", convoy_last_error())
               : status;
}

convoy_status load_tensor(const char *path, convoy_tensor **tensor) {
    *tensor = NULL;
    struct bytes file;
    TRY(read_file(path, MAX_TENSOR_BYTES, &file));
    const convoy_status status = decode_tensor(file, tensor);
    release_bytes(&file);
    return blame(path, status);
}
