# embed_text(VARIABLE FILE) sets VARIABLE to the file's bytes, as a C initialiser.
function(embed_text variable file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(${variable} "{${bytes}0}" PARENT_SCOPE)
endfunction()

embed_text(runtime ${PROJECT_SOURCE_DIR}/dispatch/compiled/runtime.h)
embed_text(harness ${CMAKE_CURRENT_SOURCE_DIR}/harness.h)
file(CONFIGURE OUTPUT texts.c CONTENT [[
const unsigned char runtime_text[] = @runtime@;
const unsigned char harness_text[] = @harness@;
]])

# A library of its own, so that programs which only run models do not link it.
add_library(convoy_c_writer STATIC
  header.c main_file.c source.c text.c ${CMAKE_CURRENT_BINARY_DIR}/texts.c)
target_compile_definitions(convoy_c_writer PRIVATE CONVOY_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(convoy_c_writer PUBLIC convoy::model convoy_targets)
