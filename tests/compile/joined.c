#include "tests/compile/joined.h"

#include "cli/formats/tensor_file.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/dispatcher.h"
#include "frame/tensor.h"
#include "model/compile/program.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST = 8192 /* steps, constants or outputs */
};

/* The models stay loaded until the program ends, since this points into them. */
static struct step steps[MOST];
static struct constant constants[MOST];
static convoy_tensor_quantization no_scales[MOST];
/* With the runner's values, and the model's title as the name. */
static convoy_tensor outputs[MOST];
static convoy_model joined = {.plan = {.steps = steps, .constants = constants},
                              .outputs = outputs,
                              .quantizations = no_scales};

static void add_constant(struct constant constant) {
    assert_true(joined.plan.constant_count < MOST);
    constants[joined.plan.constant_count++] = constant;
}

static struct place moved(struct place place, const convoy_model *model) {
    if (place.region == REGION_INPUT) {
        place.region = REGION_CONSTANT;
        place.index += model->plan.constant_count;
    }
    place.index += place.region == REGION_CONSTANT ? joined.plan.constant_count
                   : place.region == REGION_OUTPUT ? joined.output_count
                                                   : 0;
    return place;
}

static void add_steps(const convoy_model *model, const convoy_tensor *inputs) {
    assert_true(joined.plan.step_count + model->plan.step_count <= MOST);
    for (size_t i = 0; i < model->plan.step_count; i++) {
        struct step *step = &steps[joined.plan.step_count++];
        *step = model->plan.steps[i];
        for (size_t k = 0; k < STEP_OPERANDS; k++) {
            step->places[k] = moved(step->places[k], model);
        }
    }
    for (size_t i = 0; i < model->plan.constant_count; i++) {
        add_constant(model->plan.constants[i]);
    }
    for (size_t i = 0; i < model->input_count; i++) {
        add_constant((struct constant){inputs[i].data, tensor_bytes(&inputs[i]), inputs[i].type});
    }
    joined.plan.arena_bytes = size_max(joined.plan.arena_bytes, model->plan.arena_bytes);
    joined.isa = model->isa;
}

static void add_expected_outputs(const convoy_model *model, const convoy_tensor *inputs,
                                 const char *title) {
    const void *in[32];
    void *out[32];
    assert_true(model->input_count <= COUNT_OF(in) && model->output_count <= COUNT_OF(out) &&
                joined.output_count + model->output_count <= MOST);
    for (size_t i = 0; i < model->input_count; i++) {
        in[i] = inputs[i].data;
    }
    for (size_t i = 0; i < model->output_count; i++) {
        convoy_tensor *output = &outputs[joined.output_count++];
        *output = model->outputs[i];
        output->data = out[i] = convoy_allocate(tensor_bytes(output), 1);
        output->name = convoy_copy_text(title);
    }
    void *scratch = malloc(convoy_model_scratch_bytes(model));
    assert_ok(convoy_model_run(model, in, out, scratch));
    free(scratch);
}

/* From the path `title` if there is no `file`. */
static convoy_model *load(const struct target *target, const char *kernel, const char *title,
                          const void *file, size_t file_bytes, convoy_model_options options) {
    const convoy_dispatcher_options settings = {
        .size = sizeof settings, .kernel = kernel, .tuning_file = "off"};
    convoy_model *model;
    assert_ok(convoy_dispatcher_create_for(target, &settings, &options.dispatcher));
    assert_ok(file ? convoy_model_load_memory(file, file_bytes, &options, &model)
                   : convoy_model_load(title, &options, &model));
    convoy_dispatcher_destroy(options.dispatcher);
    return model;
}

bool join_model(const struct target *target, const char *kernel, const char *title,
                const void *file, size_t file_bytes, const convoy_tensor *inputs,
                size_t input_count) {
    const convoy_model_options options = {
        .size = sizeof options, .inputs = inputs, .input_count = input_count};
    convoy_model *model = load(target, kernel, title, file, file_bytes, options);
    bool wanted = !kernel;
    for (size_t i = 0; kernel && i < model->plan.step_count; i++) {
        wanted |= strcmp(model->plan.steps[i].layer.kernel, kernel) == 0;
    }
    if (!wanted) {
        convoy_model_destroy(model);
        return false;
    }
    add_steps(model, inputs);
    add_expected_outputs(load(NULL, NULL, title, file, file_bytes, options), inputs, title);
    return true;
}

void join_folder(const struct target *target, const char *folder) {
    char path[PATH_MAX];
    convoy_tensor *input;
    assert_ok(format_path(path, "%s/test_data_set_0/input_0.pb", folder));
    assert_ok(load_tensor(path, &input));
    input->name = NULL;
    assert_ok(format_path(path, "%s/model.onnx", folder));
    join_model(target, NULL, path, NULL, 0, input, 1);
}

/* A compiler would warn of the inputs that were only read while loading. */
static void drop_unused_constants(void) {
    static size_t new_index[MOST];
    size_t count = 0;
    static struct constant used[MOST];
    for (size_t i = 0; i < joined.plan.step_count * STEP_OPERANDS; i++) {
        struct place *place = &steps[i / STEP_OPERANDS].places[i % STEP_OPERANDS];
        if (place->region == REGION_CONSTANT && !new_index[place->index]) {
            used[count] = constants[place->index];
            new_index[place->index] = ++count;
        }
        place->index =
            place->region == REGION_CONSTANT ? new_index[place->index] - 1 : place->index;
    }
    joined.plan.constants = used;
    joined.plan.constant_count = count;
}

void write_joined(void) {
    const struct program program = {
        .name = "all", .model_file = "", .model = &joined, .standalone = true};
    FILE *header = fopen("all.h", "w"), *source = fopen("all.c", "w"),
         *harness = fopen("all_main.c", "w");
    assert_true(header && source && harness);
    drop_unused_constants();
    write_header(header, &program);
    assert_ok(write_standalone_source(source, &program));
    write_main(harness, &program);
    assert_int_equal(fclose(header) | fclose(source) | fclose(harness), 0);
}

static double allowed_error(const convoy_tensor *output) {
    double largest = 0;
    for (size_t i = 0; i < tensor_elements(output); i++) {
        const double value = fabs(tensor_value(output, output->data, i));
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    return is_float_type(output->type) ? 1e-5 + 1e-4 * largest : 0;
}

void expect_joined_outputs(const char *printed) {
    size_t wrong = 0;
    for (const convoy_tensor *output = outputs; output < outputs + joined.output_count; output++) {
        printed = strchr(printed, ':');
        assert_non_null(printed++);
        const double allowed = allowed_error(output);
        for (size_t i = 0; i < tensor_elements(output); i++) {
            char *end;
            const double value = strtod(printed, &end),
                         expected = tensor_value(output, output->data, i);
            assert_ptr_not_equal(end, printed);
            printed = end;
            if (value != expected && !(fabs(value - expected) <= allowed) &&
                !(isnan(value) && isnan(expected))) {
                print_error("%s\n    gives %.9g at %zu, not %.9g\n", output->name, value, i,
                            expected);
                wrong++;
                break;
            }
        }
    }
    assert_int_equal(wrong, 0);
}
