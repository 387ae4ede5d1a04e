#include "tests/model/quantized_graph.h"

#include "dispatch/cpu.h"

struct text_model quantized_model(const char *graph, bool known_scales) {
    const char *kind = known_scales ? "constant" : "input";
    seed_random(1);
    return text_model("%s; output y; %s s4 :.25; %s s8 :.125; %s s16 :.0625; %s s32 :.03125;"
                      "%s s64 :.015625; %s s128 :.0078125",
                      graph, kind, kind, kind, kind, kind, kind);
}

/* Tables are made by the generic kernels, so those are the reference for functions too. */
void check_against_floats(const char *graph) {
    struct text_model floats = quantized_model(graph, false), bytes = quantized_model(graph, true);
    convoy_model *reference;
    const convoy_dispatcher_options plain = {.isa = "generic", .accuracy = CONVOY_ACCURACY_STRICT};
    if (load_text_model_with(&floats, plain, &reference) != CONVOY_OK) {
        fail_msg("%s\n%s", graph, convoy_last_error());
    }
    struct tensors expected = run_model(reference, &floats.inputs);
    for (size_t i = 0; i < expected.count; i++) {
        bytes.outputs.at[i] = expected.at[i];
    }
    check_text_model_exactly(&bytes, graph);
    release_outputs(&expected);
    convoy_model_destroy(reference);
    release_text_model(&floats);
    release_text_model(&bytes);
}
