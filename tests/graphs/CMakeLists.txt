add_library(convoy_random_graphs STATIC arithmetic.c blocks.c graph.c movement.c types.c windows.c)
target_sources(convoy_random_graphs PRIVATE norms.c)
target_sources(convoy_random_graphs PRIVATE indexing.c)
target_link_libraries(convoy_random_graphs PUBLIC convoy_model_trials)
convoy_test(random convoy_random_graphs)
# Spinning workers would starve other tests.
set_property(TEST graphs/random APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
