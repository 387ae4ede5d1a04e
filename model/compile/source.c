/* NAME.c: the model's plan as straight-line calls, and after them the data that they read. */
#include "core/memory.h"
#include "dispatch/compiled/symbol.h"
#include "dispatch/conv.h"
#include "dispatch/cpu.h"
#include "dispatch/stages.h"
#include "model/compile/embedded.h"
#include "model/compile/steps.h"
#include "model/compile/text.h"

static bool is_first_use(const struct model_plan *plan, size_t index) {
    const char *kernel = plan->steps[index].layer.kernel;
    while (index-- > 0) {
        if (strcmp(kernel, plan->steps[index].layer.kernel) == 0) {
            return false;
        }
    }
    return true;
}

static bool uses_threads(const struct model_plan *plan) {
    bool threads = false;
    for (size_t i = 0; i < plan->step_count; i++) {
        threads |= plan->steps[i].job.threads > 1 || kernel_job(&plan->steps[i])->threads > 1;
    }
    return threads;
}

/* The part of the stages that is plain data. */
#define STAGES_DATA offsetof(struct conv_stages, passes)
#define STAGES_DATA_BYTES (sizeof(struct conv_stages) - STAGES_DATA)
_Static_assert(offsetof(struct conv_stages, pass_functions) == sizeof(struct job) &&
                   STAGES_DATA == sizeof(struct job) + sizeof(void *),
               "declare_stages describes the start of this struct");

static void declare_stages(FILE *stream, enum isa isa) {
    fprintf(stream,
            "extern convoy_kernel_fn convoy_run_stages;\n"
            "extern const struct conv_passes convoy_conv_passes_%s, convoy_byte_passes_%s;\n"
            "struct convoy_stages {\n"
            "    struct convoy_step kernel;\n"
            "    const struct conv_passes *passes;\n"
            "    uint32_t data[%zu];\n"
            "};\n",
            convoy_isa_name(isa), convoy_isa_name(isa), word_count(STAGES_DATA_BYTES));
}

/* Only what is named here gets linked. */
static void declare_kernels(FILE *stream, const convoy_model *model) {
    bool stages = false;
    fputs("/* The kernels. */\n", stream);
    for (size_t i = 0; i < model->plan.step_count; i++) {
        if (is_first_use(&model->plan, i)) {
            fprintf(stream, "extern convoy_kernel_fn convoy_%s;\n",
                    model->plan.steps[i].layer.kernel);
        }
        stages |= stages_of(&model->plan.steps[i]) != NULL;
    }
    if (stages) {
        declare_stages(stream, model->isa);
    }
    if (uses_threads(&model->plan)) {
        fputs("extern convoy_parallel_for_fn convoy_openmp_for;\n", stream);
    }
}

/* The rest of a convoy_step's initialiser, after its function and its plan. */
static void write_job_sizes(FILE *stream, const struct job *job) {
    fprintf(stream, ", .tasks = %zu, .threads = %zu, .scratch_bytes = %zu}", job->tasks,
            job->threads, job->scratch_bytes);
}

static void write_kernel_job(FILE *stream, const struct step *step, size_t number) {
    fprintf(stream, "{convoy_%s, plan_%zu", step->layer.kernel, number);
    write_job_sizes(stream, kernel_job(step));
}

/* Each array is written twice: declared before the function, and defined after it. */
struct arrays {
    FILE *stream;
    bool with_values;
};

static void write_array(struct arrays arrays, const char *name, size_t number, const void *data,
                        size_t bytes) {
    fprintf(arrays.stream, "%sstatic _Alignas(%d) const uint32_t %s_%zu[%zu]",
            arrays.with_values ? "\n" : "", CACHE_LINE, name, number, word_count(bytes));
    if (arrays.with_values) {
        fputs(" = ", arrays.stream);
        write_words(arrays.stream, data, bytes);
    }
    fputs(";\n", arrays.stream);
}

static void write_stages(struct arrays arrays, const struct step *step, size_t number,
                         enum isa isa) {
    FILE *stream = arrays.stream;
    fprintf(stream, "%sstatic const struct convoy_stages stages_%zu",
            arrays.with_values ? "\n" : "", number);
    if (arrays.with_values) {
        fputs(" = {\n    ", stream);
        write_kernel_job(stream, step, number);
        fprintf(stream, ",\n    &convoy_%s_%s, ", passes_name(step), convoy_isa_name(isa));
        write_words(stream, (const char *)stages_of(step) + STAGES_DATA, STAGES_DATA_BYTES);
        fputc('}', stream);
    }
    fputs(";\n", stream);
}

static void write_arrays(struct arrays arrays, const convoy_model *model) {
    const struct model_plan *plan = &model->plan;
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct step *step = &plan->steps[i];
        write_array(arrays, "plan", i + 1, kernel_job(step)->plan, step->plan_bytes);
        if (stages_of(step)) {
            write_stages(arrays, step, i + 1, model->isa);
        }
    }
    for (size_t i = 0; i < plan->constant_count; i++) {
        write_array(arrays, "constant", i + 1, plan->constants[i].data, plan->constants[i].bytes);
    }
}

static void write_buffers(FILE *stream, const struct program *program, const struct step *step) {
    fputs("&(struct convoy_buffers){{", stream);
    write_input_places(stream, program, step);
    fputs("}, ", stream);
    write_place(stream, program, step->places[STEP_OUTPUT]);
    fputs(", ", stream);
    write_place(stream, program, step->places[STEP_SCRATCH]);
    fputs("}", stream);
}

static void call_layer(FILE *stream, const struct program *program, const struct step *step,
                       size_t number) {
    fprintf(stream, "    static const struct convoy_step step_%zu =\n        ", number);
    if (stages_of(step)) {
        fprintf(stream, "{convoy_run_stages, &stages_%zu", number);
        write_job_sizes(stream, &step->job);
    } else {
        write_kernel_job(stream, step, number);
    }
    fprintf(stream, ";\n    convoy->step(&run, &step_%zu, ", number);
    write_buffers(stream, program, step);
    fputs(");\n", stream);
}

static void check_not_null(FILE *stream, const char *buffer) {
    fprintf(stream, "    if (!%s) return convoy->refuse_null(__func__, \"%s\");\n", buffer, buffer);
}

static void begin_function(FILE *stream, const struct program *program) {
    write_signature(stream, program);
    fprintf(stream, " {\n    const struct convoy_runtime *const convoy = &%s;\n",
            convoy_runtime_symbol);
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        if (convoy_tensor_bytes(parameter.tensor)) {
            check_not_null(stream, parameter.name);
        } else {
            fprintf(stream, "    (void)%s; /* empty */\n", parameter.name);
        }
    }
    check_not_null(stream, "scratch");
    if (uses_threads(&program->model->plan)) {
        fprintf(
            stream,
            "\n    struct convoy_run run = {.parallel_for = convoy_openmp_for, .threads = %zu};\n",
            program->model->plan.team.fixed_size);
    } else {
        fputs("\n    struct convoy_run run = {.threads = 1};\n", stream);
    }
    fprintf(
        stream,
        "    const convoy_status status = convoy->begin(__func__, %u /* %s */, scratch, &run);\n"
        "    if (status != CONVOY_OK) return status;\n",
        (unsigned)program->model->isa | program_features(program), program_target_name(program));
}

static void write_function(FILE *stream, const struct program *program) {
    const struct model_plan *plan = &program->model->plan;
    begin_function(stream, program);
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct step *step = &plan->steps[i];
        describe_layer(stream, step, i + 1);
        call_layer(stream, program, step, i + 1);
    }
    fputs("\n    convoy->end(&run);\n    return CONVOY_OK;\n}\n", stream);
}

void write_linked_source(FILE *stream, const struct program *program) {
    write_banner(stream, program);
    fprintf(stream, "#include \"%s.h\"\n\n%s\n", program->name,
            embedded_text("dispatch/compiled/runtime.h"));
    fprintf(stream,
            "/* If this is undefined, the library's kernels are not those that packed the data "
            "below:\n"
            " * compile the model again, with the convoy command that came with the library. */\n"
            "extern const struct convoy_runtime %s;\n\n",
            convoy_runtime_symbol);
    declare_kernels(stream, program->model);
    fputs("\n/* Their data, bit for bit as they read it. The values end this file. */\n", stream);
    write_arrays((struct arrays){stream, false}, program->model);
    fputc('\n', stream);
    write_function(stream, program);
    write_arrays((struct arrays){stream, true}, program->model);
}
