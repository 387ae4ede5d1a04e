/* The code that reads the kernels' sources, on small texts and on every kernel. */
#include "core/size.h"
#include "dispatch/cpu.h"
#include "dispatch/targets/targets.h"
#include "model/compile/standalone/builds.h"
#include "model/compile/standalone/initializer.h"
#include "model/compile/standalone/plan_type.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static struct workspace space;
static struct linker linker;
static char *text; /* what the last attempt printed */
static FILE *stream;

static convoy_status try_with(void (*work)(void *context), const void *context) {
    size_t length;
    free(text);
    stream = open_memstream(&text, &length);
    linker = (struct linker){.sources = {.space = &space}};
    const convoy_status status = attempt(&space, work, (void *)context);
    fclose(stream);
    convoy_heap_release(&linker.trial.heap);
    convoy_heap_release(&space.heap);
    return status;
}

static void print_preprocessed(void *source) {
    const struct token_range tokens = preprocess(&space, &linker.sources, source);
    for (const struct token *token = tokens.first; token != tokens.end; token++) {
        fprintf(stream, "%s%s", token != tokens.first && token->text[0] ? " " : "", token->text);
    }
}

static void macros_and_conditions_follow_the_standard(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"#define A B + A\n#define B 2\nA", "2 + A"},
        {"#define J(a, b) a##_##b\n#define N 4\n#define K(a, b) J(a, b)\nJ(x, N) K(x, N) J(, y)",
         "x_N x_4 _y"},
        {"#define Q(a) #a\nQ(1 + f(2))", "\"1 + f(2)\""},
        {"#define V(a, ...) g(__VA_ARGS__, a)\nV(1, 2, (3, 4)) V", "g ( 2 , ( 3 , 4 ) , 1 ) V"},
        {"#define F(x) [x]\n#define G F\nG(F(1))", "[ [ 1 ] ]"},
        {"#define X 1 \\\n + 2 /* \n */\nX\n#undef X\nX", "1 + 2 X"},
        {"#define L 8\n#if L > 4 ? L % 3 == 2 : 0\na\n#elif 1\nb\n#else\nc\n#endif", "a"},
        {"#if 0\n#if 1\na\n#else\nb\n#endif\n#elif !defined(OURS)\nc\n#endif", "c"},
        {"#if defined(OURS) && __GNUC__ > 4\na\n#endif\nb", "b"},
        /* Only the user's compiler can decide these. */
        {"#if defined(OURS)\na\n#elif defined(__clang__)\nb\n#elif 1\nc\n#else\nd\n#endif",
         "#if defined ( __clang__ ) b #else c #endif"},
        {"#define L 8\n#ifndef _WIN32\n#define W L\n#endif\nW",
         "#if ! defined ( _WIN32 ) #define W 8 #endif W"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(try_with(print_preprocessed, cases[i][0]));
        assert_string_equal(text, cases[i][1]);
    }
    assert_fails(try_with(print_preprocessed, "#include \"absent.h\""), CONVOY_UNSUPPORTED,
                 "absent.h");
    assert_fails(try_with(print_preprocessed, "#define A 1\n#if __x\n#undef A\n#endif"),
                 CONVOY_UNSUPPORTED, "the macro A");
}

static void add_source(const char *source) {
    APPEND(&space, &linker.builds, (struct source_build){.text = source});
}

#define SHARED                                                                                     \
    "struct pair { int size, other; };\nstatic int twice(int x) { return 2 * x; }\nint "           \
    "second(struct pair p);\n"

static void link_two_sources(void *context) {
    (void)context;
    add_source(SHARED "static int size(void) { return 1; }\nstatic int idle(void) { return 0; }\n"
                      "int first(struct pair p) { return twice(size()) + second(p); }");
    add_source(
        SHARED
        "static int size(void) { return 2; }\nstruct more { int size; };\n"
        "int second(struct pair p) { struct more m = {.size = size()}; return twice(p.size); }");
    link_external(&linker, "first");
    finish_linking(&linker);
    print_code(stream, &linker, "static");
}

static void linking_keeps_what_is_needed_once(void **state) {
    (void)state;
    assert_ok(try_with(link_two_sources, NULL));
    assert_contains(text, "static int first(struct pair p) { return twice(size()) + second(p); }");
    assert_contains(text, "struct more { int size; };");
    assert_contains(text, "{.size = size_in_input()}; return twice(p.size); }");
    assert_null(strstr(text, "idle"));
    assert_null(strstr(strstr(text, "struct pair {") + 1, "struct pair {"));
}

#define DECLARE_AND_QUOTE(...) __VA_ARGS__ static const char sample_source[] = #__VA_ARGS__;
DECLARE_AND_QUOTE(enum {SIDE = 2, AREA = SIDE * SIDE}; typedef enum colour{RED = 3, GREEN} colour;
                  struct sample {
                      bool flag;
                      size_t sizes[AREA], zero;
                      struct {
                          int8_t small;
                          colour shade;
                      } parts[SIDE];
                      char room[sizeof(size_t) - 1];
                      float reals[SIDE][3];
                      int64_t lowest;
                      ptrdiff_t step;
                  };)

struct printing {
    const char *source;
    const void *data;
    bool needs_64_bits;
};

static void print_sample(void *context) {
    struct printing *printing = context;
    add_source(PRINTED(&space, "%s void kernel(const void *plan) { (const struct sample *)plan; }",
                       printing->source));
    const struct layout *layout =
        lay_out_type(&space, plan_type_of(&linker, link_external(&linker, "kernel")));
    assert_int_equal(layout->bytes,
                     printing->source == sample_source ? sizeof(struct sample) : sizeof(void *));
    finish_linking(&linker);
    struct initializer initializer = {.space = &space, .stream = stream};
    write_initializer(&initializer, layout, printing->data, 0);
    printing->needs_64_bits = initializer.needs_64_bits;
}

static void a_plan_is_printed_for_any_width(void **state) {
    (void)state;
    struct sample sample;
    memset(&sample, 0, sizeof sample);
    sample.flag = true;
    sample.sizes[1] = SIZE_MAX, sample.sizes[2] = (size_t)-3;
    sample.parts[1].small = -5, sample.parts[1].shade = GREEN;
    sample.reals[0][0] = -0.0F, sample.reals[0][1] = -INFINITY, sample.reals[0][2] = 0.1F;
    sample.lowest = INT64_MIN;
    sample.step = -7;
    ((char *)&sample)[1] = 1; /* padding */
    struct printing printing = {.source = sample_source, .data = &sample};
    assert_ok(try_with(print_sample, &printing));
    assert_string_equal(
        text, "{\n    .flag = true,\n    .sizes = {\n        0, SIZE_MAX, (size_t)-3,\n    },\n"
              "    .parts = {\n        [1] = {\n            .small = -5, .shade = GREEN,\n        "
              "},\n    },\n"
              "    .reals = {\n        [0] = {\n            -0.0F, -INFINITY, 0.100000001F,\n      "
              "  },\n    },\n"
              "    .lowest = INT64_MIN, .step = -7,\n}");
    assert_false(printing.needs_64_bits);
    sample.zero = SIZE_MAX / 4;
    assert_ok(try_with(print_sample, &printing));
    assert_int_equal(printing.needs_64_bits, sizeof(size_t) > 4);
}

static void a_plan_that_bytes_cannot_explain_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"struct sample { union { int a; float b; } either; };", "'union'"},
        {"struct sample { unsigned bits : 3; };", "':'"},
        {"struct sample { long wide; };", "'long'"},
        {"struct sample { _Alignas(64) float first; };", "a plan cannot be printed"},
        {"typedef float vec __attribute__((vector_size(16))); struct sample { vec v; };",
         "'__attribute__'"},
        {"struct sample { const float *weights; };", "a pointer, weights"},
    };
    const void *pointer = cases;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(
            try_with(print_sample, &(struct printing){.source = cases[i][0], .data = &pointer}),
            CONVOY_UNSUPPORTED, cases[i][1]);
    }
}

static void print_plan_of(const char *kernel) {
    const struct entity *function = link_external(&linker, PRINTED(&space, "convoy_%s", kernel));
    const struct layout *layout = lay_out_type(&space, plan_type_of(&linker, function));
    finish_linking(&linker);
    /* With no field zero, a pointer anywhere in it is found. */
    void *plan = memset(or_give_up(&space, convoy_heap_allocate(&space.heap, layout->bytes, 1)), 1,
                        layout->bytes);
    write_initializer(&(struct initializer){.space = &space, .stream = stream}, layout, plan, 0);
}

static void print_every_plan(void *context) {
    const enum isa isa = *(const enum isa *)context;
    add_builds(&linker);
    for (size_t i = 0; i < convoy_portable_kernel_count; i++) {
        if (convoy_portable_kernels[i]->isa == isa) {
            print_plan_of(convoy_portable_kernels[i]->name);
        }
    }
    static const char declaration[] = "\nDECLARE_TENSOR_KERNEL(";
    for (const struct source_file *file = embedded_files; file->path; file++) {
        for (const char *name = file->text; (name = strstr(name, declaration));) {
            name += strlen(declaration);
            print_plan_of(
                PRINTED(&space, "%.*s_%s", (int)strcspn(name, ")"), name, convoy_isa_name(isa)));
        }
    }
}

static void every_kernel_can_be_written(void **state) {
    (void)state;
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        assert_ok(try_with(print_every_plan, &isa));
        assert_contains(text, ".filter_height = ");
        assert_contains(text, ".count_padding = true");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(macros_and_conditions_follow_the_standard),
        cmocka_unit_test(linking_keeps_what_is_needed_once),
        cmocka_unit_test(a_plan_is_printed_for_any_width),
        cmocka_unit_test(a_plan_that_bytes_cannot_explain_is_refused),
        cmocka_unit_test(every_kernel_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
