pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libpng libjpeg zlib)

# The built-in model.
add_custom_command(OUTPUT mnist8.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=mnist8.c -P ${CMAKE_CURRENT_SOURCE_DIR}/builtin/embed.cmake
  DEPENDS builtin/embed.cmake builtin/mnist8.onnx
  VERBATIM)
add_library(convoy_cli_builtin STATIC ${CMAKE_CURRENT_BINARY_DIR}/mnist8.c)
target_link_libraries(convoy_cli_builtin PUBLIC convoy_frame)

# The file readers.
add_library(convoy_cli_formats STATIC
  formats/bmp.c
  formats/exif.c
  formats/idx.c
  formats/jpeg.c
  formats/npy.c
  formats/npy_header.c
  formats/picture.c
  formats/png.c
  formats/pnm.c
  formats/tensor_file.c)
target_link_libraries(convoy_cli_formats PUBLIC convoy_frame PkgConfig::CODECS)

# Reading digits: preparing pictures, classifying and showing them.
add_library(convoy_cli_digits STATIC
  digits/classifier.c
  digits/fit.c
  digits/grey.c
  digits/handwriting.c
  digits/ink.c
  digits/marks.c
  digits/plane.c
  digits/prepare.c
  digits/show.c)
target_link_libraries(convoy_cli_digits PUBLIC convoy_cli_builtin convoy_cli_formats)

# The subcommands. The larger ones keep their other files in a folder of their own name.
add_library(convoy_cli_commands STATIC
  check/kernels.c
  check/model.c
  check/threads.c
  commands/check.c
  commands/compile.c
  commands/demo.c
  commands/eval.c
  commands/help.c
  commands/info.c
  commands/predict.c
  commands/profile.c
  commands/run.c
  commands/study.c
  commands/time.c
  commands/tune.c
  commands/verify.c
  compile/smallest.c
  info/json.c
  info/shape_text.c
  info/summary.c
  info/text.c
  pictures/batch.c
  pictures/layout.c
  pictures/recipe.c
  pictures/resize.c
  profile/json.c
  profile/rates.c
  profile/roofline.c
  profile/table.c
  profile/take.c
  profile/trace.c
  study/axes.c
  study/chart.c
  study/csv.c
  study/list_chart.c
  study/results.c
  study/sweep_chart.c
  study/table.c
  svg.c
  time/sampling.c
  run/inputs.c
  run/labels.c
  run/pictures.c
  run/top.c
  tune/race.c
  verify/test_case.c)
target_link_libraries(convoy_cli_commands PUBLIC convoy_c_writer convoy_cli_digits convoy::study)

add_executable(convoy main.c)
target_compile_definitions(convoy PRIVATE CONVOY_COMMAND_VERSION="${PROJECT_VERSION}")
target_link_libraries(convoy PRIVATE convoy_cli_commands)
set_target_properties(convoy PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} EXPORT_NAME command)
add_executable(convoy::command ALIAS convoy)
