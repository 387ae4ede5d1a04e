/* convoy-bench: every kernel on every layer, under Google Benchmark. */
#include "bench/convolutions.h"
#include "bench/layers.h"
#include "bench/probes.h"
#include "bench/shim.h"
#include "convoy/kernel.h"
#include "core/error.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2
};

struct settings {
    bool check;
    const char **shapes;
    size_t shape_count;
};

static void print_help(void) {
    puts("Usage: convoy-bench [SHAPE...] [OPTION...]\n\n"
         "Times every kernel on the layers of bench/shapes.tsv and bench/shapes-int8.tsv, and\n"
         "on each SHAPE, such as 1x8x14x14,k=16,f=5x5,p=2, or sweep, list or model as\n"
         "'convoy study' takes them, but without their fusion. CONVOY_ISA and CONVOY_THREADS\n"
         "apply. The benchmarks are\n"
         "conv/KERNEL/LAYER, pack/KERNEL/LAYER, peak/fma/ISA and peak/load/ISA/SIZE.\n\n"
         "  --conv SHAPE                 the same as a bare SHAPE\n"
         "  --plugin FILE.so             add a plugin's kernels\n"
         "  --no-check                   skip the check against the reference\n"
         "  --benchmark_filter=REGEX     pick by kernel or layer: 'conv/winograd.*/resnet18'\n"
         "  --benchmark_list_tests       print the names\n"
         "  --benchmark_min_time=SECONDS for each benchmark (default 0.02)\n"
         "  --benchmark_repetitions=N    repeat each, and add statistics\n"
         "  --benchmark_format=json      print JSON\n\n"
         "Google Benchmark's other --benchmark_* flags work too.");
}

static int report(convoy_status status) {
    if (status != CONVOY_OK) {
        fprintf(stderr, "convoy-bench: %s\n", convoy_last_error());
    }
    return status == CONVOY_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int read_arguments(int argc, char **argv, struct settings *settings) {
    static const struct option options[] = {
        {"conv", required_argument, NULL, 'c'},
        {"plugin", required_argument, NULL, 'p'},
        {"no-check", no_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            settings->shapes[settings->shape_count++] = optarg;
            break;
        case 'p':
            if (report(convoy_plugin_load(optarg)) != EXIT_SUCCESS) {
                return EXIT_FAILURE;
            }
            break;
        case 'n':
            settings->check = false;
            break;
        case 'h':
            print_help();
            exit(EXIT_SUCCESS);
        default:
            fputs("See 'convoy-bench --help'.\n", stderr);
            return EXIT_USAGE;
        }
    }
    while (optind < argc) {
        settings->shapes[settings->shape_count++] = argv[optind++];
    }
    return EXIT_SUCCESS;
}

/* A plugin's name need not say what it is. */
static void name_plugins(void) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        if (kernel->family == FAMILY_PLUGIN) {
            char key[128];
            snprintf(key, sizeof key, "plugin %s", kernel->name);
            bench_add_context(key, convoy_isa_name(kernel->isa));
        }
    }
}

static void describe_machine(const convoy_dispatcher *dispatcher) {
    char cpu[CPU_NAME_BYTES], threads[24];
    snprintf(threads, sizeof threads, "%zu", dispatcher->threads);
    bench_add_context("cpu", convoy_cpu_name(cpu));
    bench_add_context("isa", convoy_isa_name(dispatcher->isa));
    bench_add_context("best_isa", convoy_isa_name(convoy_best_isa(convoy_cpu_isas())));
    bench_add_context("threads", threads);
    bench_add_context("compiler", CONVOY_COMPILER);
    bench_add_context("convoy", CONVOY_BENCH_VERSION);
    name_plugins();
}

static convoy_status register_all(const convoy_dispatcher *dispatcher,
                                  const struct settings *settings, struct layer_list *list) {
    describe_machine(dispatcher);
    register_probes(dispatcher->isas);
    for (size_t i = 0; i < settings->shape_count; i++) {
        TRY(convoy_read_layers(list, settings->shapes[i]));
    }
    TRY(read_usual_layers(list));
    TRY(read_int8_layers(list));
    for (size_t i = 0; i < list->count; i++) {
        TRY(register_layer(dispatcher, &list->layers[i], settings->check));
    }
    return CONVOY_OK;
}

static int run(const struct settings *settings) {
    const convoy_dispatcher_options options = {.size = sizeof options, .tuning_file = "off"};
    convoy_dispatcher *dispatcher = NULL;
    convoy_status status = convoy_dispatcher_create(&options, &dispatcher);
    if (status == CONVOY_OK) {
        struct layer_list list = {0};
        status = register_all(dispatcher, settings, &list);
        convoy_release_layers(&list);
    }
    const bool passed = status == CONVOY_OK && bench_run();
    release_layers();
    convoy_dispatcher_destroy(dispatcher);
    report(status);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    bench_initialize(&argc, argv, print_help);
    struct settings settings = {.check = true, .shapes = calloc((size_t)argc, sizeof(char *))};
    int code =
        settings.shapes ? read_arguments(argc, argv, &settings) : report(FAIL_OUT_OF_MEMORY());
    if (code == EXIT_SUCCESS) {
        code = run(&settings);
    }
    free(settings.shapes);
    return code;
}
