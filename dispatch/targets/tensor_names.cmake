# cmake -DHEADERS=FILE;... -DOUTPUT=FILE.h -P tensor_names.cmake
set(rows "")
foreach(header IN LISTS HEADERS)
  file(STRINGS ${header} declarations REGEX "^DECLARE_TENSOR_KERNEL\\(")
  list(TRANSFORM declarations REPLACE "^[A-Z_]+(\\([a-z0-9_]+\\)).*" " ROW\\1")
  string(APPEND rows ${declarations})
endforeach()
file(WRITE ${OUTPUT} "#define TENSOR_KERNELS(ROW)${rows}\n")
