# The races that scripts/compare runs. It installs the peers, and says where they are.
set(CONVOY_PEERS_DIR "" CACHE PATH "Where scripts/compare has installed the peers")

add_library(convoy_compare STATIC race.c table.c)
target_compile_definitions(convoy_compare PRIVATE
  CONVOY_COMPARED_VERSION="${PROJECT_VERSION}"
  CONVOY_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
target_link_libraries(convoy_compare PUBLIC convoy_frame)

# These need no peer's headers, so every build keeps them in step with the code that they call.
add_library(convoy_compare_layers OBJECT layers.c)
add_library(convoy_compare_models OBJECT models.c)
target_link_libraries(convoy_compare_layers PUBLIC convoy_compare convoy_bench_layers)
target_link_libraries(convoy_compare_models PUBLIC convoy_compare)

# The peers get a program each, since OpenVINO carries a oneDNN of its own.
set(onednn ${CONVOY_PEERS_DIR}/onednn)
if(CONVOY_PEERS_DIR AND EXISTS ${onednn}/lib/libdnnl.so)
  find_package(OpenMP REQUIRED COMPONENTS C)
  add_executable(compare-layers EXCLUDE_FROM_ALL onednn.c)
  target_include_directories(compare-layers SYSTEM PRIVATE ${onednn}/include)
  # The package's own, newer OpenMP runtime then serves convoy as well.
  target_link_libraries(compare-layers PRIVATE convoy_compare_layers OpenMP::OpenMP_C
    -L${onednn}/lib -Wl,-rpath,${onednn}/lib dnnl)
endif()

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
