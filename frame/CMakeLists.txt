# What the command and the benchmark programs share: options, files, reports, and running a model.
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(convoy_frame STATIC
  command.c
  difference.c
  dispatcher.c
  files.c
  json.c
  machine.c
  output.c
  random_conv.c
  report.c
  runner.c
  scores.c
  style.c
  tensor.c
  text.c)
target_link_libraries(convoy_frame PUBLIC convoy::model PkgConfig::JANSSON)
