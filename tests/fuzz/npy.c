#include "cli/formats/npy.h"
#include "core/memory.h"
#include "frame/tensor.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    convoy_tensor *tensor;
    if (decode_npy((struct bytes){data, size}, &tensor) == CONVOY_OK &&
        tensor_elements(tensor) > size) {
        abort();
    }
    convoy_release(tensor);
    return 0;
}
