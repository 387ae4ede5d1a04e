# The kit is source code. All of kernels/ goes with it, so that a plugin can start from any of ours.
function(convoy_install_kit folder)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH top)
  install(DIRECTORY ${top}/kit ${top}/kernels DESTINATION ${folder}
    FILES_MATCHING PATTERN *.c PATTERN *.h)
  install(DIRECTORY ${top}/core DESTINATION ${folder} FILES_MATCHING PATTERN *.h)
endfunction()
