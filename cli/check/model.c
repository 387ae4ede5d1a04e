/* convoy check MODEL: runs the model layer by layer, and compares each convolution with the
 * reference on the very input that it got. So a layer's error is its own, not its predecessors'. */
#include "model/model.h"
#include "cli/check/check.h"
#include "cli/run/inputs.h"
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/check/audit.h"
#include "dispatch/dispatcher.h"
#include "frame/dispatcher.h"
#include "frame/report.h"
#include "frame/text.h"

#include <string.h>

/* A local error above this is worth a hint. Trained networks stay far below it. */
#define NOTABLE_LOCAL_ERROR 1e-3

static convoy_status run_layer(const struct runner *runner, size_t index, struct audit *audit) {
    const convoy_model *model = runner->model;
    const void *const *inputs = (const void *const *)runner->inputs;
    const convoy_conv *conv = convoy_model_layer(model, index)->conv;
    struct operands operands =
        convoy_step_operands(&model->plan, index, inputs, runner->outputs, runner->scratch);
    void *residual = NULL; /* a copy, if the layer writes over it; it is then dense */
    if (conv && operands.inputs[CONV_RESIDUAL] == operands.output) {
        const struct conv_problem *problem = &conv->plan.whole;
        const size_t bytes = batch_output_floats(problem) * element_bytes(problem->type);
        residual = convoy_allocate(bytes, 1);
        if (!residual) {
            return FAIL_OUT_OF_MEMORY();
        }
        operands.inputs[CONV_RESIDUAL] = memcpy(residual, operands.output, bytes);
    }
    convoy_status status =
        convoy_model_run_layer(model, index, inputs, runner->outputs, runner->scratch);
    if (status == CONVOY_OK && conv) {
        status = convoy_audit(conv, &operands, audit);
    }
    convoy_release(residual);
    return status;
}

static convoy_status run_layers(const struct runner *runner, struct audit *audits) {
    const size_t count = convoy_model_layer_count(runner->model);
    for (size_t i = 0; i < count; i++) {
        show_progress("checking", i, count);
        TRY(run_layer(runner, i, &audits[i]));
    }
    return CONVOY_OK;
}

static json_t *layer_json(const convoy_layer *layer, const struct audit *audit) {
    const struct conv_kernel *kernel = layer->conv->plan.kernel;
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    return json_pack("{so ss so sb so so so so sb}", "name", json_text(layer->name), "shape",
                     convoy_conv_shape_format(&layer->conv->plan.whole.shape, shape), "kernel",
                     json_text(layer->kernel), "exact", kernel->exact, "error",
                     json_number(audit->error), "local_error", json_number(audit->local_error),
                     "difference", json_number(audit->difference), "bound",
                     json_number(kernel->error_bound), "passed", audit->passed);
}

static json_t *audits_json(const struct runner *runner, const struct audit *audits, size_t failed) {
    json_t *layers = json_array();
    for (size_t i = 0; i < convoy_model_layer_count(runner->model); i++) {
        const convoy_layer *layer = convoy_model_layer(runner->model, i);
        if (layer->conv) {
            json_array_append_new(layers, layer_json(layer, &audits[i]));
        }
    }
    json_t *document = describe_runner(runner);
    json_object_set_new(document, "passed",
                        json_integer((json_int_t)(json_array_size(layers) - failed)));
    json_object_set_new(document, "failed", json_integer((json_int_t)failed));
    json_object_set_new(document, "layers", layers);
    return document;
}

static void print_audits(const struct runner *runner, const struct audit *audits) {
    print_runner(runner);
    size_t rows = 0;
    bool notable = false;
    for (size_t i = 0; i < convoy_model_layer_count(runner->model); i++) {
        const convoy_layer *layer = convoy_model_layer(runner->model, i);
        const struct audit *audit = &audits[i];
        if (!layer->conv) {
            continue;
        }
        if (rows++ == 0) {
            printf("\n%-*s %9s %12s %11s  %s\n", kernel_name_width(), "kernel", "error",
                   "local error", "difference", "layer");
        }
        print_text("%-*s %9.1e %12.1e %11.1e  %s%s\n", kernel_name_width(), layer->kernel,
                   audit->error, audit->local_error, audit->difference, layer->name,
                   audit->passed ? "" : "  FAILED");
        notable |= !layer->conv->plan.kernel->exact && audit->local_error > NOTABLE_LOCAL_ERROR;
    }
    puts(rows == 0 ? "It has no convolutions, so there is nothing to check."
                   : "\nError is relative to the layer's largest output, and local error to each "
                     "output's own size.");
    if (notable) {
        puts("An inexact kernel has a large local error: CONVOY_ACCURACY=strict avoids those "
             "kernels.");
    }
}

static convoy_status check_and_print(const struct arguments *arguments, const struct runner *runner,
                                     struct audit *audits, size_t *failed) {
    const convoy_status status = run_layers(runner, audits);
    clear_progress();
    TRY(status);
    for (size_t i = 0; i < convoy_model_layer_count(runner->model); i++) {
        *failed += convoy_model_layer(runner->model, i)->conv && !audits[i].passed;
    }
    if (has_option(arguments, "json")) {
        return print_json(audits_json(runner, audits, *failed));
    }
    print_audits(runner, audits);
    return CONVOY_OK;
}

convoy_status check_model(const struct arguments *arguments, const struct picture_recipe *recipe,
                          convoy_dispatcher *dispatcher, size_t *failed) {
    dispatcher->keeps_originals = true;
    struct runner runner;
    convoy_status status = open_runner_on_inputs(arguments, recipe, dispatcher, &runner);
    if (status == CONVOY_OK) {
        struct audit *audits =
            convoy_allocate(convoy_model_layer_count(runner.model), sizeof *audits);
        status =
            audits ? check_and_print(arguments, &runner, audits, failed) : FAIL_OUT_OF_MEMORY();
        convoy_release(audits);
    }
    close_runner(&runner);
    return status;
}
