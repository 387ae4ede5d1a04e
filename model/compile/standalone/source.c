/* A standalone NAME.c: the kernels that the model runs, its weights, its plans and its function. */
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "model/compile/standalone/builds.h"
#include "model/compile/standalone/initializer.h"
#include "model/compile/standalone/instructions.h"
#include "model/compile/standalone/plan_type.h"
#include "model/compile/standalone/weights.h"
#include "model/compile/steps.h"
#include "model/compile/text.h"

#include <inttypes.h>

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* A linked task_fn. */
struct kernel {
    const char *function;
    const struct entity *plan_type;
    const struct layout *layout;
};

struct writer {
    FILE *stream;
    const struct program *program;
    const struct model_plan *plan;
    struct workspace space;
    struct linker linker;
    struct table kernels;
    struct table plans;      /* their names, by plan_key: equal layers and bands share theirs */
    const char **step_plans; /* the name that each step is called with */
    struct initializer initializer;
};

static const struct kernel *link_kernel(struct writer *self, const char *name) {
    struct kernel *kernel = look_up(&self->kernels, name);
    if (!kernel) {
        kernel = NEW(&self->space, struct kernel);
        kernel->function = PRINTED(&self->space, "convoy_%s", name);
        kernel->plan_type =
            plan_type_of(&self->linker, link_external(&self->linker, kernel->function));
        kernel->layout = lay_out_type(&self->space, kernel->plan_type);
        enter(&self->space, &self->kernels, name, kernel);
    }
    return kernel;
}

static const char *passes_of(struct writer *self, const struct step *step) {
    return PRINTED(&self->space, "convoy_%s_%s", passes_name(step),
                   convoy_isa_name(self->program->model->isa));
}

/* Returns the sets and features that the code needs. */
static isa_set link_model(struct writer *self) {
    struct linker *linker = &self->linker;
    add_builds(linker);
    link_external(linker, "convoy_begin_run");
    link_external(linker, "convoy_end_run");
    for (size_t i = 0; i < self->plan->step_count; i++) {
        const struct step *step = &self->plan->steps[i];
        link_kernel(self, step->layer.kernel);
        if (stages_of(step)) {
            link_kernel(self, "run_stages");
            link_external(linker, passes_of(self, step));
        }
    }
    reserve_name(linker, PRINTED(&self->space, "%s_run", self->program->name));
    finish_linking(linker);
    isa_set needs = 0;
    for (size_t i = 0; i < linker->used.count; i++) {
        needs |= linker->used.items[i]->needs;
    }
    return needs;
}

/* Nothing in the scalar set gains from whole cache lines. */
static bool has_vectors(const struct writer *self) {
    return self->program->model->isa != ISA_SCALAR;
}

static size_t data_alignment(const struct writer *self) {
    return has_vectors(self) ? CACHE_LINE : sizeof(uint64_t);
}

/* Whether all that follows the struct lies where reserve_part would put it. */
static bool has_tables(const char *plan, size_t struct_bytes, size_t bytes) {
    const size_t first_table = round_up(struct_bytes, CACHE_LINE);
    bool fits = bytes >= first_table && struct_bytes % sizeof(uint32_t) == 0;
    for (size_t i = struct_bytes; fits && i < first_table; i++) {
        fits = plan[i] == 0;
    }
    return fits;
}

/* Tables follow some plans, at offsets that were reckoned from the struct's size here. So it keeps
 * that much room on a target where it is smaller. */
static void write_plan_with_tables(struct writer *self, const struct kernel *kernel,
                                   const char *name, const char *plan, size_t bytes) {
    FILE *stream = self->stream;
    const char *type = kernel->plan_type->printed_name;
    const size_t head = kernel->layout->bytes;
    fprintf(stream,
            "\ntypedef char %s_fits[sizeof(struct %s) <= %zu ? 1 : -1];\n"
            "static const CONVOY_ALIGNED(%zu) struct {\n"
            "    union { struct %s plan; char room[%zu]; } head;\n"
            "    uint32_t tables[%zu];\n"
            "} %s = {\n    .head.plan = ",
            name, type, head, data_alignment(self), type, head, word_count(bytes - head), name);
    write_initializer(&self->initializer, kernel->layout, plan, 1);
    fputs(",\n    .tables = ", stream);
    write_words(stream, plan + head, bytes - head);
    fputs("};\n", stream);
}

static const char *plan_key(struct writer *self, const struct kernel *kernel, const char *plan,
                            size_t bytes) {
    uint64_t hash = hash_fields(0, kernel->layout, plan);
    for (size_t i = kernel->layout->bytes; i < bytes; i++) {
        hash = hash_number(hash, (unsigned char)plan[i]);
    }
    return PRINTED(&self->space, "%s %" PRIx64, kernel->function, hash);
}

/* Returns its name. */
static const char *write_plan(struct writer *self, const struct kernel *kernel, const char *name,
                              const void *plan, size_t bytes, bool may_have_tables) {
    const size_t head = kernel->layout->bytes;
    if (bytes != head && !(may_have_tables && has_tables(plan, head, bytes))) {
        give_up(&self->space, "%s has a plan of %zu bytes, but reads a struct %s of %zu",
                kernel->function, bytes, kernel->plan_type->name, head);
    }
    const char *key = plan_key(self, kernel, plan, bytes);
    if (look_up(&self->plans, key)) {
        return look_up(&self->plans, key);
    }
    enter(&self->space, &self->plans, key, (void *)name);
    if (bytes == head) {
        fprintf(self->stream, "\nstatic const struct %s %s = ", kernel->plan_type->printed_name,
                name);
        write_initializer(&self->initializer, kernel->layout, plan, 0);
        fputs(";\n", self->stream);
    } else {
        write_plan_with_tables(self, kernel, name, plan, bytes);
    }
    return name;
}

static void write_plans(struct writer *self) {
    struct workspace *space = &self->space;
    self->step_plans = (const char **)or_give_up(
        space, convoy_heap_allocate(&space->heap, self->plan->step_count, sizeof(char *)));
    for (size_t i = 0; i < self->plan->step_count; i++) {
        const struct step *step = &self->plan->steps[i];
        const struct kernel *kernel = look_up(&self->kernels, step->layer.kernel);
        const char *plan = write_plan(self, kernel, PRINTED(space, "plan_%zu", i + 1),
                                      kernel_job(step)->plan, step->plan_bytes, step->layer.conv);
        if (stages_of(step)) {
            const struct named_pointer pointers[] = {
                {"run", kernel->function},
                {"plan", PRINTED(space, "&%s", plan)},
                {"pass_functions", PRINTED(space, "&%s", passes_of(self, step))},
                {0},
            };
            self->initializer.pointers = pointers;
            plan = write_plan(self, look_up(&self->kernels, "run_stages"),
                              PRINTED(space, "stages_%zu", i + 1), stages_of(step),
                              sizeof(struct conv_stages), false);
            self->initializer.pointers = NULL;
        }
        self->step_plans[i] = plan;
    }
}

/* Each call has a block of its own, so that all their operands share one place on the stack. */
static void call_layer(struct writer *self, const struct step *step, const char *plan) {
    FILE *stream = self->stream;
    fputs("    {\n        const struct operands operands = {\n            .inputs = {", stream);
    write_input_places(stream, self->program, step);
    fputs("}, .output = ", stream);
    write_place(stream, self->program, step->places[STEP_OUTPUT]);
    fputs(", .scratch = ", stream);
    write_place(stream, self->program, step->places[STEP_SCRATCH]);
    fprintf(stream, "};\n        convoy_%s(&%s, &operands, 0, %zu);\n    }\n",
            stages_of(step) ? "run_stages" : step->layer.kernel, plan, step->job.tasks);
}

static void write_checks(FILE *stream, const struct program *program) {
    fputs("    if (", stream);
    for (size_t i = 0; i < parameter_count(program); i++) {
        const struct parameter parameter = parameter_at(program, i);
        fprintf(stream, convoy_tensor_bytes(parameter.tensor) ? "!%s || " : "((void)%s, 0) || ",
                parameter.name);
    }
    fputs("!scratch) {\n        return ", stream);
    write_macro(stream, program, "null", "BUFFER");
    fputs(";\n    }\n    if (!CONVOY_CPU_WILL_DO) {\n        return ", stream);
    write_macro(stream, program, "unsupported", "CPU");
    fputs(";\n    }\n", stream);
}

static void write_function(struct writer *self) {
    FILE *stream = self->stream;
    fprintf(stream, "\n#include \"%s.h\"\n\n", self->program->name);
    write_signature(stream, self->program);
    fputs(" {\n", stream);
    write_checks(stream, self->program);
    fputs("    uint64_t callers_mode;\n"
          "    char *const arena = convoy_begin_run(scratch, &callers_mode);\n"
          "    (void)arena;\n",
          stream);
    for (size_t i = 0; i < self->plan->step_count; i++) {
        describe_layer(stream, &self->plan->steps[i], i + 1);
        call_layer(self, &self->plan->steps[i], self->step_plans[i]);
    }
    fputs("\n    convoy_end_run(callers_mode);\n    return 0;\n}\n", stream);
}

/* Stops a compiler whose target the data doesn't suit. */
static void write_limits(const struct writer *self) {
    size_t largest =
        size_max(program_scratch_bytes(self->program), program_weight_bytes(self->program));
    for (size_t i = 0; i < parameter_count(self->program); i++) {
        largest = size_max(largest, convoy_tensor_bytes(parameter_at(self->program, i).tensor));
    }
    if (self->initializer.needs_64_bits || largest > INT32_MAX) {
        refuse_if(self->stream, "SIZE_MAX <= 0xFFFFFFFF",
                  "This model has sizes that need a 64-bit target.");
    } else {
        refuse_if(self->stream, "SIZE_MAX < 0xFFFFFFFF",
                  "This needs a target of at least 32 bits.");
    }
    if (sizeof(size_t) < sizeof(uint64_t)) { /* some scratch holds addresses */
        refuse_if(self->stream, "SIZE_MAX > 0xFFFFFFFF",
                  "For a 64-bit target, compile the model with a 64-bit convoy.");
    }
    refuse_if(self->stream, "defined(__BYTE_ORDER__) && __BYTE_ORDER__ != " TEXT_OF(__BYTE_ORDER__),
              "The weights are packed for the other byte order.");
}

static void write_everything(void *context) {
    struct writer *self = context;
    FILE *stream = self->stream;
    const isa_set needs = link_model(self);
    write_banner(stream, self->program);
    check_compiler(stream, needs);
    fprintf(stream, "\n%s", embedded_text("model/compile/standalone/texts/prologue.h"));
    print_preamble(stream, &self->linker);
    begin_instructions(stream, needs);
    /* Vector kernels are tuned as the library builds them, each file on its own. Scalar ones are
     * left to the compiler, which shrinks a kernel that it sees with only one plan. */
    print_code(stream, &self->linker,
               has_vectors(self) ? "static __attribute__((noinline))" : "static");
    end_instructions(stream, needs);
    fputs("\n/* ---- The model ---- */\n\n"
          "#if defined(__TINYC__) /* it cannot negate an infinity, but rounds this to one */\n"
          "#undef INFINITY\n#define INFINITY 1e300\n#endif\n",
          stream);
    write_weights(stream, self->plan, data_alignment(self));
    write_plans(self);
    write_limits(self);
    write_function(self);
}

convoy_status write_standalone_source(FILE *stream, const struct program *program) {
    struct writer self = {.stream = stream, .program = program, .plan = &program->model->plan};
    self.linker.sources.space = &self.space;
    self.initializer = (struct initializer){.space = &self.space, .stream = stream};
    const convoy_status status = attempt(&self.space, write_everything, &self);
    convoy_heap_release(&self.linker.trial.heap);
    convoy_heap_release(&self.space.heap);
    return status;
}
