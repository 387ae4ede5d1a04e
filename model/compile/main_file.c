/* NAME_main.c: the text of harness.h, and a main that hands it the model's buffers. */
#include "model/compile/embedded.h"
#include "model/compile/program.h"
#include "model/compile/text.h"
#include "model/graph/types.h"

static void declare_buffers(FILE *stream, const struct program *program) {
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        fprintf(stream, "    static %s%s %s[", program->standalone ? "" : "_Alignas(64) ",
                c_type(parameter.tensor->type), parameter.name);
        write_macro(stream, program, parameter.name, "COUNT");
        fputs(convoy_tensor_bytes(parameter.tensor) ? "];\n" : " + 1];\n", stream);
    }
    fputs("    static char scratch[", stream);
    write_macro(stream, program, "scratch", "BYTES");
    fputs("];\n", stream);
}

static void list_tensors(FILE *stream, const struct program *program, bool inputs) {
    fprintf(stream, "    const struct tensor %s[] = {\n", inputs ? "inputs" : "outputs");
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        if (parameter.is_input == inputs) {
            fprintf(stream, "        {.name = \"%s\", .count = ", parameter.name);
            write_macro(stream, program, parameter.name, "COUNT");
            fprintf(stream, ", .data = %s, .bytes = %zu, .type = TENSOR_", parameter.name,
                    convoy_tensor_bytes(parameter.tensor));
            write_capitals(stream, convoy_type_name(parameter.tensor->type));
            fputs("},\n", stream);
        }
    }
    fputs("        {.name = NULL},\n    };\n", stream);
}

void write_main(FILE *stream, const struct program *program) {
    write_banner(stream, program);
    fprintf(stream, "#include \"%s.h\"\n\n%s\nint main(int argc, char **argv) {\n", program->name,
            embedded_text("model/compile/harness.h"));
    declare_buffers(stream, program);
    list_tensors(stream, program, true);
    list_tensors(stream, program, false);
    fprintf(stream,
            "    const int code = get_inputs(inputs, argc, argv);\n"
            "    if (code != 0) return code;\n"
            "    if (%s_run(",
            program->name);
    for (size_t i = 0; i < parameter_count(program); i++) {
        fprintf(stream, "%s, ", parameter_at(program, i).name);
    }
    if (program->standalone) {
        fputs("scratch) != 0) {\n"
              "        fputs(\"this CPU lacks instructions that the model was compiled for\\n\", "
              "stderr);\n",
              stream);
    } else {
        fputs("scratch) != CONVOY_OK) {\n"
              "        fprintf(stderr, \"%s\\n\", convoy_last_error());\n",
              stream);
    }
    fputs("        return 1;\n"
          "    }\n"
          "    return print_outputs(outputs);\n"
          "}\n",
          stream);
}
