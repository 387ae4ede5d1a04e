# cmake -DOUTPUT=FILE.c -P embed.cmake writes the definition that mnist8.h declares.
file(READ ${CMAKE_CURRENT_LIST_DIR}/mnist8.onnx bytes HEX)
string(REPEAT "." 32 line)
string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"cli/builtin/mnist8.h\"

static const unsigned char bytes[] = {
${bytes}};
const struct embedded_model builtin_mnist8 = {\"built-in MNIST-8\", bytes, sizeof bytes};
")
