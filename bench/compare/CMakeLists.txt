# The races that scripts/compare runs. It installs the peers, and says where they are.
set(CONVOY_PEERS_DIR "" CACHE PATH "Where scripts/compare has installed the peers")

add_library(convoy_compare STATIC agreement.c model_race.c table.c)
target_compile_definitions(convoy_compare PRIVATE
  CONVOY_COMPARED_VERSION="${PROJECT_VERSION}"
  CONVOY_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
target_link_libraries(convoy_compare PUBLIC convoy_frame convoy::study)

# oneDNN is a module, which `convoy study` finds beside the command.
set(onednn ${CONVOY_PEERS_DIR}/onednn)
set(onednn_version oneDNN)
if(CONVOY_PEERS_DIR AND EXISTS ${onednn}/lib/libdnnl.so)
  find_package(OpenMP REQUIRED COMPONENTS C)
  add_library(convoy-onednn MODULE EXCLUDE_FROM_ALL onednn.c)
  set_target_properties(convoy-onednn PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(convoy-onednn SYSTEM PRIVATE ${onednn}/include)
  target_link_libraries(convoy-onednn PRIVATE OpenMP::OpenMP_C
    -L${onednn}/lib -Wl,-rpath,${onednn}/lib dnnl)
  file(STRINGS ${onednn}/include/oneapi/dnnl/dnnl_version.h numbers
    REGEX "define DNNL_VERSION_(MAJOR|MINOR|PATCH) ")
  string(REGEX MATCHALL "[0-9]+" numbers "${numbers}")
  list(JOIN numbers . numbers)
  string(APPEND onednn_version " ${numbers}")
endif()

# These need no peer's headers, so every build keeps them in step with the code that they call.
add_executable(compare-layers layers.c)
add_library(convoy_compare_models OBJECT models.c)
target_compile_definitions(compare-layers PRIVATE
  ONEDNN_MODULE="${PROJECT_BINARY_DIR}/convoy-onednn.so" ONEDNN_VERSION="${onednn_version}")
target_link_libraries(compare-layers PRIVATE convoy_compare convoy_bench_layers)
target_link_libraries(convoy_compare_models PUBLIC convoy_compare)
add_executable(compare-standalone standalone.c)
target_link_libraries(compare-standalone PRIVATE convoy_compare convoy_c_writer ${CMAKE_DL_LIBS})

# The runtimes get a program of their own, since OpenVINO carries another oneDNN.
set(onnxruntime ${CONVOY_PEERS_DIR}/onnxruntime/include/onnxruntime/core/session)
set(openvino ${CONVOY_PEERS_DIR}/wheels/openvino)
file(GLOB openvino_library ${openvino}/libs/libopenvino_c.so.*)
if(CONVOY_PEERS_DIR AND EXISTS ${onnxruntime} AND openvino_library)
  add_executable(compare-models EXCLUDE_FROM_ALL onnxruntime.c openvino.c)
  target_include_directories(compare-models SYSTEM PRIVATE ${onnxruntime} ${openvino}/include)
  target_link_libraries(compare-models PRIVATE
    convoy_compare_models ${openvino_library} ${CMAKE_DL_LIBS})
  # conda-forge's ONNX Runtime needs its package's newer C++ runtime, whichever peer loads first.
  target_link_options(compare-models PRIVATE
    LINKER:--disable-new-dtags,-rpath,${CONVOY_PEERS_DIR}/onnxruntime/lib)
endif()

# For `networks --without-vnni`.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_library(avx2-only SHARED avx2_only.c)
  target_include_directories(avx2-only PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(avx2-only PROPERTIES PREFIX "")
endif()
