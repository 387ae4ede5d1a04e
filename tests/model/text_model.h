/* Writes ONNX files from a short notation, so that a test can state a model and its result at once:
 *
 *     opset 13; input x 1x2:-1,2; Add x :1 -> sum; Relu sum -> y; output y 1x2:0,3
 *
 * A tensor is [TYPE/]DIMS:VALUES. TYPE is f32 unless it is i32, i64, u8, i8, u32, u64, bool, f64,
 * str, or f16, bf16, e4m3 or i4 (these as their stored bits); with ! after it the values go in
 * ONNX's typed field instead of its raw one. VALUES is a list, # for 1, 2, 3..., ~ for random ones,
 * or @FILE[,OFFSET[,LENGTH]] for external data.
 *
 *     opset NUMBER                 21 if there is none
 *     sparse NAME TENSOR           a sparse initializer
 *     input NAME TENSOR [DIMS]     DIMS is what the file declares, such as Nx3
 *     constant NAME TENSOR         an initializer
 *     output NAME [TENSOR]         with the values that it should have
 *     OPERATOR OPERAND... -> NAME... ATTRIBUTE=VALUE...
 *     graph NAME; ...; end         a subgraph, for later attributes
 *     function NAME INPUT... -> OUTPUT... ATTRIBUTE=DEFAULT...; ...; end
 *
 * An operand is a name, a tensor, or - to leave it out. An attribute's value is 1, 1.5, [1,2],
 * [1.5,2], a tensor, a word, %GRAPH, or in a function @ATTRIBUTE. domain=WORD and overload=WORD are
 * those of the node or function. */
#ifndef CONVOY_TESTS_MODEL_TEXT_MODEL_H
#define CONVOY_TESTS_MODEL_TEXT_MODEL_H

#include "convoy/model.h"

enum {
    MOST_TENSORS = 24
};

struct bytes {
    uint8_t *data;
    size_t size, capacity;
};

struct tensors {
    convoy_tensor at[MOST_TENSORS];
    size_t count;
};

struct text_model {
    struct bytes file;
    struct tensors inputs, constants;
    struct tensors outputs; /* without data where the text gives none */
    struct named_graph *graphs;
    void **blocks;
    size_t block_count;
};

__attribute__((format(printf, 1, 2))) struct text_model text_model(const char *format, ...);

void release_text_model(struct text_model *model);

/* A tensor by itself, as in a `.pb` file. Free its data. */
struct bytes text_tensor(const char *name, const char *text);

size_t element_count(const convoy_tensor *tensor);
double element_at(const convoy_tensor *tensor, size_t index);

/* Seeded, from `low` to `high` inclusive. */
size_t random_size(size_t low, size_t high);
void seed_random(uint64_t seed);

#endif
