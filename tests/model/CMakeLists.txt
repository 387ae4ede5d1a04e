add_library(convoy_model_trials STATIC text_model.c trial.c)
target_link_libraries(convoy_model_trials PUBLIC convoy::model PkgConfig::CMOCKA)
target_compile_definitions(convoy_model_trials PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(test exact files loading numerics operators passes refusals reshaping running
    sharing team threads views)
  convoy_test(${test} convoy_model_trials)
endforeach()

# This one walks the operator tables, whose header needs the generated reader's.
target_include_directories(test_model_operators SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/model)
