add_library(convoy_model_trials STATIC quantized_graph.c save.c text_model.c trial.c)
target_link_libraries(convoy_model_trials PUBLIC convoy::model convoy_targets PkgConfig::CMOCKA)
target_compile_definitions(convoy_model_trials PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(test bands exact files loading numerics operators passes refusals reshaping running
    sharing team threads types views)
  convoy_test(${test} convoy_model_trials)
endforeach()

convoy_test(outline convoy_model_trials)
convoy_test(hybrid convoy_model_trials)
convoy_test(footprint convoy_model_trials)
convoy_test(control_flow convoy_model_trials)
convoy_test(indexing convoy_model_trials)
convoy_test(integer_sums convoy_model_trials)
convoy_test(port_scales convoy_model_trials)
convoy_test(profile convoy_model_trials)
convoy_test(int8 convoy_model_trials)
convoy_test(int8_random convoy_model_trials)

target_link_options(test_model_bands PRIVATE LINKER:--wrap=convoy_cpu_caches)

# This one walks the operator tables, whose header needs the generated reader's.
target_include_directories(test_model_operators SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/model)
