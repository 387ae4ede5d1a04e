/* NAME.h: all that a caller sees. */
#include "core/memory.h"
#include "dispatch/conv.h"
#include "dispatch/cpu.h"
#include "model/compile/program.h"
#include "model/compile/text.h"
#include "model/graph/types.h"

size_t program_scratch_bytes(const struct program *program) {
    return program->model->plan.arena_bytes + CACHE_LINE - 1;
}

unsigned program_features(const struct program *program) {
    const struct model_plan *plan = &program->model->plan;
    unsigned features = 0;
    for (size_t i = 0; i < plan->step_count; i++) {
        const convoy_conv *conv = plan->steps[i].layer.conv;
        features |= conv ? conv->plan.kernel->features : 0;
    }
    return features;
}

const char *program_target_name(const struct program *program) {
    return convoy_target_name(ISA_BIT(program->model->isa) | program_features(program));
}

size_t program_weight_bytes(const struct program *program) {
    const struct model_plan *plan = &program->model->plan;
    size_t bytes = 0;
    for (size_t i = 0; i < plan->constant_count; i++) {
        bytes += plan->constants[i].bytes;
    }
    return bytes;
}

size_t parameter_count(const struct program *program) {
    return program->model->input_count + program->model->output_count;
}

struct parameter parameter_at(const struct program *program, size_t index) {
    const convoy_model *model = program->model;
    const bool is_input = index < model->input_count;
    const size_t position = is_input ? index : index - model->input_count;
    struct parameter parameter = {.tensor = (is_input ? model->inputs : model->outputs) + position,
                                  .is_input = is_input};
    const char *role = is_input ? "input" : "output";
    if ((is_input ? model->input_count : model->output_count) == 1) {
        snprintf(parameter.name, sizeof parameter.name, "%s", role);
    } else {
        snprintf(parameter.name, sizeof parameter.name, "%s_%zu", role, position);
    }
    return parameter;
}

const char *c_type(convoy_type type) {
    static const char *const names[] = {
        [CONVOY_FLOAT32] = "float", [CONVOY_FLOAT16] = "uint16_t", [CONVOY_INT64] = "int64_t",
        [CONVOY_INT32] = "int32_t", [CONVOY_INT8] = "int8_t",      [CONVOY_UINT8] = "uint8_t",
        [CONVOY_BOOL] = "uint8_t"};
    return names[type];
}

void write_macro(FILE *stream, const struct program *program, const char *subject,
                 const char *unit) {
    write_capitals(stream, program->name);
    fputc('_', stream);
    write_capitals(stream, subject);
    fprintf(stream, "_%s", unit);
}

void write_banner(FILE *stream, const struct program *program) {
    fputs(GENERATED_MARK " from ", stream);
    write_quoted(stream, program->model_file);
    fprintf(stream, ", for %s.\n * %s */\n", program_target_name(program),
            program->standalone ? "It was written by convoy " CONVOY_VERSION_TEXT
                                  ", and needs only a C compiler and libm."
                                : "It belongs to convoy " CONVOY_VERSION_TEXT
                                  ". After an upgrade, compile the model again; don't edit it.");
}

void write_signature(FILE *stream, const struct program *program) {
    const char *gap = parameter_count(program) > 2 ? "\n    " : " ";
    fprintf(stream, "%s %s_run(%s", program->standalone ? "int" : "convoy_status", program->name,
            gap[0] == '\n' ? gap : "");
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        fprintf(stream, "%s%s *%s,%s", parameter.is_input ? "const " : "",
                c_type(parameter.tensor->type), parameter.name, gap);
    }
    fputs("void *scratch)", stream);
}

static void write_sizes(FILE *stream, const struct program *program) {
    fputs("/* The number of elements in each tensor, which is dense and row-major. */\n", stream);
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        fputs("#define ", stream);
        write_macro(stream, program, parameter.name, "COUNT");
        fprintf(stream, " %zu /* ",
                convoy_tensor_bytes(parameter.tensor) / type_bytes(parameter.tensor->type));
        write_quoted(stream, parameter.tensor->name);
        fputs(", ", stream);
        write_dims(stream, parameter.tensor->rank, parameter.tensor->dims);
        const convoy_type type = parameter.tensor->type;
        if (type == CONVOY_FLOAT16 || type == CONVOY_BOOL) { /* their C types do not say so */
            fprintf(stream, ", %s", convoy_type_name(type));
        }
        fputs(" */\n", stream);
    }
    fputs("\n/* All the activations and kernel scratch of one run. Any alignment will do. */\n"
          "#define ",
          stream);
    write_macro(stream, program, "scratch", "BYTES");
    fprintf(stream, " %zu\n\n", program_scratch_bytes(program));
}

static void write_scales(FILE *stream, const struct program *program) {
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        const convoy_tensor_quantization *numbers = &program->model->quantizations[i];
        if (numbers->scale > 0 && numbers->type == parameter.tensor->type) {
            fprintf(stream,
                    "/* An element of %s stands for (element - zero point) * scale. */\n#define ",
                    parameter.name);
            write_macro(stream, program, parameter.name, "SCALE");
            fprintf(stream, " %.8eF\n#define ", (double)numbers->scale);
            write_macro(stream, program, parameter.name, "ZERO_POINT");
            fprintf(stream, " (%d)\n\n", (int)numbers->zero_point);
        }
    }
}

/* They have the values of the linked form's statuses. */
static void write_results(FILE *stream, const struct program *program) {
    fputs("/* What a run returns in place of 0, when it has done nothing. */\n#define ", stream);
    write_macro(stream, program, "null", "BUFFER");
    fprintf(stream, " %d\n#define ", CONVOY_INVALID);
    write_macro(stream, program, "unsupported", "CPU");
    fprintf(stream, " %d\n\n", CONVOY_UNSUPPORTED);
}

static void describe_function(FILE *stream, const struct program *program) {
    fputs("/* Runs the model. It needs no setting up and keeps no state, so any number of threads "
          "may call\n"
          " * it at once, each with its own scratch. Buffers must not overlap.",
          stream);
    if (program->standalone) {
        fputs(" Returns 0 on success. */\n", stream);
        return;
    }
    fprintf(stream,
            "\n * CONVOY_UNSUPPORTED means a CPU without %s, and CONVOY_INVALID a null buffer. "
            "Then nothing\n"
            " * was written, and convoy_last_error() has the details. */\n",
            program_target_name(program));
}

void write_header(FILE *stream, const struct program *program) {
    write_banner(stream, program);
    fprintf(stream,
            "#ifndef CONVOY_COMPILED_%s_H\n"
            "#define CONVOY_COMPILED_%s_H\n\n"
            "%s#include <stdint.h>\n\n",
            program->name, program->name,
            program->standalone ? "" : "#include <convoy/status.h>\n\n");
    write_sizes(stream, program);
    write_scales(stream, program);
    if (program->standalone) {
        write_results(stream, program);
    }
    fputs("#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", stream);
    describe_function(stream, program);
    write_signature(stream, program);
    fputs(";\n\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", stream);
}
