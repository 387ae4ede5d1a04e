/* The kernels for which the avx512 set runs avx2's code. Networks spend little time in them, and
 * the library has no room for a build of their own. */
#include "kernels/tensor/indexing.h"
#include "kernels/tensor/tensor.h"

#define BORROW(name)                                                                               \
    void convoy_##name##_avx512(const void *params, const struct operands *operands, size_t first, \
                                size_t end) {                                                      \
        convoy_##name##_avx2(params, operands, first, end);                                        \
    }                                                                                              \
    struct tensor_needs convoy_##name##_needs_avx512(const void *params) {                         \
        return convoy_##name##_needs_avx2(params);                                                 \
    }

BORROW(arg_extreme)
BORROW(cast)
BORROW(compare)
BORROW(flatten_indices)
BORROW(gather_elements)
BORROW(grid_sample)
BORROW(integer_binary)
BORROW(integer_reduce)
BORROW(running_sum)
BORROW(scatter_elements)
BORROW(top_k)
BORROW(where)
