#include "cli/commands.h"
#include "cli/formats/limits.h"
#include "cli/time/sampling.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "dispatch/conv.h"
#include "dispatch/dispatcher.h"
#include "frame/dispatcher.h"
#include "frame/random_conv.h"
#include "frame/report.h"
#include "frame/runner.h"
#include "frame/text.h"

#define MAX_ITERATIONS ((size_t)10 * 1000 * 1000)

/* One convolution on dense random data. */
struct trial {
    struct conv_problem problem;
    char fusion[FUSION_TEXT_BYTES];
    convoy_dispatcher *dispatcher;
    convoy_conv *conv;
    struct conv_operands operands;
    void *output, *scratch;
};

static json_t *timing_json(const convoy_timing *timing) {
    const convoy_statistics *times = &timing->per_call;
    return json_pack("{sf sf sf sf sf sI sI ss sb}", "median_us", times->median_us, "mean_us",
                     times->mean_us, "stddev_us", times->stddev_us, "min_us", times->min_us,
                     "max_us", times->max_us, "iterations", (json_int_t)times->count, "batch",
                     (json_int_t)timing->batch, "clock", convoy_clock_kind_name(timing->clock),
                     "wide_spread", has_wide_spread(times));
}

static void print_timing(const convoy_timing *timing) {
    const convoy_statistics *times = &timing->per_call;
    printf("Median: %.2f us (mean %.2f, standard deviation %.2f, min %.2f, max %.2f)\n",
           times->median_us, times->mean_us, times->stddev_us, times->min_us, times->max_us);
    printf("Samples: %zu of %zu run%s each, by the %s clock\n", times->count, timing->batch,
           timing->batch == 1 ? "" : "s", convoy_clock_kind_name(timing->clock));
    if (has_wide_spread(times)) {
        printf("The spread is wide (standard deviation %.0f%% of the median), so this may not "
               "repeat.\n",
               100 * times->stddev_us / times->median_us);
    }
}

static convoy_status report_model(const struct arguments *arguments, const struct runner *runner,
                                  const convoy_timing *timing) {
    if (!has_option(arguments, "json")) {
        print_runner(runner);
        print_timing(timing);
        return CONVOY_OK;
    }
    json_t *document = describe_runner(runner);
    json_object_update_new(document, timing_json(timing));
    json_object_set_new(document, "layers", layers_json(runner->model));
    return print_json(document);
}

static convoy_status time_model(const struct arguments *arguments, struct sampling sampling) {
    struct runner runner;
    TRY(open_model(arguments, operand(arguments, 0), MEASURE_ON_FIRST_USE, &runner));
    convoy_timing timing;
    convoy_status status = sample_work(run_once, &runner, sampling, &timing);
    if (status == CONVOY_OK) {
        status = report_model(arguments, &runner, &timing);
    }
    close_runner(&runner);
    return status;
}

static convoy_status check_size(const struct conv_problem *problem) {
    const size_t images = size_max(batch_input_floats(problem), batch_output_floats(problem));
    if (size_max(images, weight_floats(&problem->shape)) >
        MAX_TENSOR_BYTES / element_bytes(problem->type)) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "the convolution is too large: a tensor is above the limit of %zu MiB",
                    MAX_TENSOR_BYTES >> 20);
    }
    return CONVOY_OK;
}

static convoy_status open_trial(const struct arguments *arguments, struct trial *trial) {
    struct conv_description given;
    struct conv_request request;
    TRY(convoy_read_conv_text(option_value(arguments, "conv"), &given));
    TRY(convoy_described_request(&given, &request));
    convoy_fusion_text(&request, trial->fusion);
    trial->problem = request.problem;

    /* A fallback would time another kernel than the one asked for. */
    convoy_dispatcher_options settings = MEASURE_ON_FIRST_USE;
    settings.strict = true;
    TRY(open_dispatcher(arguments, settings, &trial->dispatcher));
    TRY(convoy_dispatcher_check_names(trial->dispatcher, NULL, 0));
    TRY(check_size(&trial->problem));
    TRY(create_random_conv(&given, trial->dispatcher, NULL, &trial->operands, &trial->conv));
    trial->output =
        convoy_allocate_aligned(batch_output_floats(&trial->problem), element_bytes(given.type));
    trial->scratch = convoy_allocate_aligned(convoy_conv_scratch_bytes(trial->conv), 1);
    return trial->output && trial->scratch ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

static void close_trial(struct trial *trial) {
    convoy_conv_destroy(trial->conv);
    convoy_dispatcher_destroy(trial->dispatcher);
    release_operands(&trial->operands);
    convoy_release(trial->output);
    convoy_release(trial->scratch);
}

static convoy_status run_trial(void *context) {
    const struct trial *trial = context;
    return convoy_conv_run_any(trial->conv, trial->operands.input, trial->operands.residual,
                               trial->output, trial->scratch);
}

static convoy_status report_trial(const struct arguments *arguments, const struct trial *trial,
                                  const convoy_timing *timing) {
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    convoy_conv_shape_format(&trial->problem.shape, shape);
    const char *kernel = convoy_conv_kernel(trial->conv);
    const double gflops = (double)nominal_flops(&trial->problem) / timing->per_call.median_us / 1e3;
    const struct machine machine = machine_of(trial->dispatcher);
    if (!has_option(arguments, "json")) {
        print_text("Convolution: %s (%s) on %s\n", shape, trial->fusion, kernel);
        print_machine(&machine);
        print_timing(timing);
        const enum kernel_family family = trial->conv->plan.kernel->family;
        printf("Speed: %.1f%s %s\n", gflops,
               family == FAMILY_WINOGRAD || family == FAMILY_FFT ? " effective" : "",
               trial->problem.type == ELEMENT_INT8 ? "GOP/s" : "GFLOP/s");
        return CONVOY_OK;
    }
    json_t *document = json_pack("{ss ss so sI so}", "shape", shape, "fusion", trial->fusion,
                                 "kernel", json_text(kernel), "scratch_bytes",
                                 (json_int_t)convoy_conv_scratch_bytes(trial->conv), "gflops",
                                 json_number(gflops));
    json_object_update_new(document, describe_machine(&machine));
    json_object_update_new(document, timing_json(timing));
    return print_json(document);
}

static convoy_status time_conv(const struct arguments *arguments, struct sampling sampling) {
    struct trial trial = {0};
    convoy_timing timing;
    convoy_status status = open_trial(arguments, &trial);
    if (status == CONVOY_OK) {
        status = sample_work(run_trial, &trial, sampling, &timing);
    }
    if (status == CONVOY_OK) {
        status = report_trial(arguments, &trial, &timing);
    }
    close_trial(&trial);
    return status;
}

static enum exit_code run_time(const struct arguments *arguments) {
    struct sampling sampling = {0};
    if (!option_number(arguments, "iterations", 1, MAX_ITERATIONS, &sampling.iterations) ||
        !option_number(arguments, "warmup", 0, MAX_ITERATIONS, &sampling.warmup)) {
        return EXIT_USAGE;
    }
    if (has_option(arguments, "warmup") && sampling.warmup == 0) {
        sampling.warmup = CONVOY_NO_WARMUP;
    }
    if (!has_option(arguments, "conv")) {
        return report_status(time_model(arguments, sampling));
    }
    if (arguments->operand_count > 0 || has_option(arguments, "shape")) {
        return usage_error(arguments, "--conv goes with neither MODEL nor --shape");
    }
    return report_status(time_conv(arguments, sampling));
}

const struct command time_command = {
    .name = "time",
    .usage = "[MODEL | --conv SHAPE] [--iterations N] [--warmup N] [--json]",
    .summary = "Time a warm run of a model, or of one convolution",
    .description =
        "Without either, times the built-in MNIST-8. Inputs are dense random data. A\n"
        "convolution adds a bias and works in NHWC; a forced kernel that refuses it is an error.\n"
        "With ,int8 in its SHAPE it takes and gives bytes.",
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            {.name = "conv",
             .value = "SHAPE",
             .help = "such as 1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1,relu"},
            {.name = "iterations",
             .value = "N",
             .help = "samples (default: 100 of some milliseconds each, within 5 s)"},
            {.name = "warmup",
             .value = "N",
             .help = "untimed runs before them (default: 0.1 s of them, then 10)"},
            SHAPE_OPTION,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run_time,
};
