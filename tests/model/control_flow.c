/* If and local functions: their results, their errors, their limits, and other shapes. */
#include "model/bounds.h"
#include "tests/model/trial.h"

#include <stdio.h>
#include <stdlib.h>

#define X "input x 2:1,-2; "
#define IF(condition, outputs, then, otherwise)                                                    \
    "graph t; " then "; end; graph e; " otherwise "; end; If " condition " -> " outputs            \
    " then_branch=%t else_branch=%e; "
#define LEAKY "function Leaky a -> b slope=0.5; LeakyRelu a -> b alpha=@slope; end; "

static const char *const cases[] = {
    /* Conditions: a constant, a fixed input, and one from a shape. */
    X IF("bool/:0", "y", "Neg x -> a; output a", "Abs x -> a; output a") "output y 2:1,2",
    X "input c bool/1:1;" IF("c", "y", "Neg x -> a; output a", "output x") "output y 2:-1,2",
    X "Size x -> n; Equal n i64/:2 -> c;" IF("c", "y - z", "output x; output x; output n",
                                             "output n; output n; output x") //
    "output y 2:1,-2; output z i64/:2",
    /* A branch has its own initializers, and its result can decide a shape. */
    X IF("bool/:1", "s", "constant k i64/2:2,1; output k",
         "constant k i64/1:2; output k") "Reshape x s -> y; output y 2x1:1,-2",
    /* Nested, with names from each scope around. */
    X "graph outer; Neg x -> a;" IF("bool/:0", "b", "output a", "Mul a x -> m; output m") //
    "output b; end; graph other; output x; end;"
    "If bool/:1 -> y then_branch=%outer else_branch=%other; output y 2:-1,-4",
    /* A file need not be sorted. */
    X IF("c", "y", "Neg a -> b; output b",
         "output x") "Abs x -> a; Not bool/:0 -> c; output y 2:-1,-2",
    /* Nothing in the other branch matters. */
    X IF("bool/:1", "y", "output x",
         "sparse s 1:1; constant w 1:@missing; Wibble x s w -> a; Reshape x i64/1:7 -> b;"
         "Add a b -> c; NonZero c -> d; output d") "output y 2:1,-2",
    "input x f16/1:0x3C00;" IF("bool/:0", "y", "output x",
                               "Neg x -> a; output a") "output y f16/1:0xBC00",

    /* Attributes: given, by default, passed on, and left to the operator's own default. */
    X LEAKY "Leaky x -> y slope=2.; Leaky x -> z; output y 2:1,-4; output z 2:1,-1",
    X LEAKY "function Twice a -> b; Leaky a -> x slope=@s; Leaky x -> b; end;"
            "Twice x -> y s=4.; Twice x -> z; output y 2:1,-4; output z 2:1,-0.5",
    X "function F a -> b; LeakyRelu a -> b alpha=@s; end; F x -> y; output y 2:1,-0.02",
    X "function F a -> b; Constant -> k value=@v; Add a k -> b; end; F x -> y v=2:10,20;"
      "output y 2:11,18",
    /* Domains and overloads tell functions apart. */
    X "function F a -> b domain=one; Neg a -> b; end; function F a -> b; Abs a -> b; end;"
      "function F a -> b domain=one overload=two; Add a a -> b; end;"
      "F x -> p domain=one; F x -> q; F x -> r domain=one overload=two;"
      "output p 2:-1,2; output q 2:1,2; output r 2:2,-4",
    /* A function has its own opset. */
    "input x 1x2x2:0,0,0,0; function Old a -> b; opset 11; Softmax a -> b; end; Old x -> y;"
    "Softmax x -> z; output y 1x2x2:.25,.25,.25,.25; output z 1x2x2:.5,.5,.5,.5",
    /* Inputs and outputs that a call leaves out. */
    X "function Limit a low high -> b c; Clip a low high -> b; Neg b -> c; end;"
      "Limit x :0 -> p; Limit x - :0 -> - q; output p 2:1,0; output q 2:0,2",
    X "function Total a b c -> d; Sum a b c -> d; end; function Pass a b -> c; Total a a b -> c;"
      "end; Pass x -> y; output y 2:2,-4",
    /* Each inside the other. */
    X LEAKY "function Pick c a -> b;" IF("c", "b", "Leaky a -> r slope=@s; output r",
                                         "Add a :1 -> r; output r") //
    "end; Pick bool/:1 x -> y s=3.; Pick bool/:0 x -> z; output y 2:1,-6; output z 2:2,-1",
};

static void each_case_gives_its_result(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_text(cases[i]);
    }
}

static void assert_refused(const char *source, convoy_status status, const char *message) {
    struct text_model text = text_model("%s", source);
    convoy_model *model;
    assert_fails(load_text_model(&text, NULL, &model), status, message);
    release_text_model(&text);
}

static void each_error_names_its_cause(void **state) {
    (void)state;
    static const struct {
        convoy_status status;
        const char *message, *text;
    } errors[] = {
        {CONVOY_UNSUPPORTED, "1 unsupported part:\n  node \"y\" (If): its input \"c\" is computed",
         X "ReduceMax x -> m; Greater m :0 -> c;" IF("c", "y", "Reshape x i64/1:7 -> a; output a",
                                                     "output x") "output y"},
        {CONVOY_UNSUPPORTED, "1 unsupported part:\n  node \"a\" (Wibble)",
         X IF("bool/:1", "y", "Wibble x -> a; output a", "Wobble x -> b; output b") "output y"},
        {CONVOY_INVALID, "one bool", X IF("i64/:1", "y", "output x", "output x") "output y"},
        {CONVOY_INVALID, "(If): its else_branch must be",
         X IF("bool/:1", "y", "output x", "output x; output x") "output y"},
        {CONVOY_INVALID, "reads \"a\", which nothing defines",
         X IF("bool/:1", "y", "Neg x -> a; output a", "output a") "output y"},
        {CONVOY_INVALID, "cycle", X IF("y", "y", "output x", "output x") "output y"},
        {CONVOY_UNSUPPORTED, "node \"y/b/c\" (Wibble)",
         X "function F a -> c; Wibble a -> c; end; function G a -> b; F a -> b; end; G x -> y;"
           "output y"},
        {CONVOY_INVALID, "reads \"x\", which nothing defines",
         X "function F a -> b; Add a x -> b; end; F x -> y; output y"},
        {CONVOY_INVALID, "\"a\" is defined twice",
         X "function F a -> b; Neg b -> a; Neg :1 -> b; end; F - -> y; output y"},
        {CONVOY_INVALID, "\"a\" twice among", X "function F a -> a; end; F x -> y; output y"},
        {CONVOY_INVALID, "more inputs or outputs", X LEAKY "Leaky x x -> y; output y"},
        {CONVOY_INVALID, "\"Leaky\" is defined twice", X LEAKY LEAKY "Leaky x -> y; output y"},
        {CONVOY_INVALID, "\"F\" calls itself",
         X "function F a -> b; G a -> b; end; function G a -> b;" //
         IF("bool/:0", "b", "F a -> c; output c", "output a") "end; F x -> y; output y"},
    };
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        assert_refused(errors[i].text, errors[i].status, errors[i].message);
    }
}

/* F1 negates, and each later function calls the one before, once or twice. Free the result. */
static char *tower_of_calls(size_t height, bool twice) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(X "function F1 a -> b; Neg a -> b; end;", stream);
    for (size_t i = 2; i <= height; i++) {
        fprintf(stream, "function F%zu a -> b; F%zu a -> b;", i, i - 1);
        fprintf(stream, twice ? "F%zu b -> c; end;" : "end;", i - 1);
    }
    fprintf(stream, "F%zu x -> y; output y 2:-1,2", height);
    fclose(stream);
    return text;
}

static char *tower_of_branches(size_t height) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(X "graph e; output x; end; graph t; Neg x -> a; output a; end;", stream);
    for (size_t i = 1; i < height; i++) {
        fputs("graph t; If bool/:1 -> a then_branch=%t else_branch=%e; output a; end;", stream);
    }
    fputs("If bool/:1 -> y then_branch=%t else_branch=%e; output y 2:-1,2", stream);
    fclose(stream);
    return text;
}

static void nesting_and_expansion_have_limits(void **state) {
    (void)state;
    char *const highest[] = {tower_of_calls(MAX_NESTING, false), tower_of_branches(MAX_NESTING)};
    for (size_t i = 0; i < COUNT_OF(highest); i++) {
        check_text(highest[i]);
        free(highest[i]);
    }
    char *const too_high[] = {tower_of_calls(MAX_NESTING + 1, false),
                              tower_of_branches(MAX_NESTING + 1), tower_of_calls(20000, false)};
    for (size_t i = 0; i < COUNT_OF(too_high); i++) {
        assert_refused(too_high[i], CONVOY_UNSUPPORTED, "deeper than the limit of 32");
        free(too_high[i]);
    }
    char *billions = tower_of_calls(MAX_NESTING, true);
    assert_refused(billions, CONVOY_UNSUPPORTED, "more than the limit of 1000000 nodes");
    free(billions);
}

/* A model's graph, a node, an attribute, a graph, a node... each holding only the next. */
static void a_deeply_nested_file_does_not_overflow_the_stack(void **state) {
    (void)state;
    enum {
        MESSAGES = 300000,
        HEADER = 5
    };
    static const uint8_t fields[] = {6, 1, 5};
    const size_t size = (size_t)MESSAGES * HEADER;
    uint8_t *file = malloc(size);
    for (size_t i = 0; i < MESSAGES; i++) {
        uint8_t *header = file + i * HEADER;
        header[0] = (uint8_t)((i ? fields[i % 3] : 7) << 3 | 2);
        for (size_t k = 1, length = size - (i + 1) * HEADER; k < HEADER; k++, length >>= 7) {
            header[k] = (uint8_t)((length & 0x7F) | (k + 1 < HEADER ? 0x80 : 0));
        }
    }
    convoy_model *model;
    assert_fails(convoy_model_load_memory(file, size, NULL, &model), CONVOY_UNSUPPORTED,
                 "deeper than the limit of 32");
    free(file);
}

static void layers_fuse_across_calls_and_keep_their_names(void **state) {
    (void)state;
    struct text_model text = text_model(
        "input x 1x1x1x1:2; function Block a w -> conv; Conv a w -> conv; end;"
        "Block x 1x1x1x1:3 -> first; Relu first -> r; Block r 1x1x1x1:5 -> y; output y 1x1x1x1:30");
    check_text_model(&text, "two blocks");
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    assert_string_equal(layers_of(model), "Conv+Relu Conv");
    assert_string_equal(convoy_model_layer(model, 0)->name, "first/conv");
    assert_string_equal(convoy_model_layer(model, 1)->name, "y/conv");
    convoy_model_destroy(model);
    release_text_model(&text);
}

/* As PyTorch exports a squeeze of an open axis. */
static void a_reshape_keeps_its_branch_or_says_why_not(void **state) {
    (void)state;
    static const char *const model_of_rows =
        "input x %zux1x1x1:# Nx1x1x1; function Double a -> b; Conv a 1x1x1x1:2 -> b; end;"
        "Shape x -> n end=1; Equal n i64/:1 -> c; graph t; Squeeze x i64/1:0 -> a; output a; end;"
        "graph e; Double x -> a; output a; end; If c -> y then_branch=%%t else_branch=%%e;"
        "output y %s";
    struct text_model one = text_model(model_of_rows, (size_t)1, "1x1x1:1");
    struct text_model two = text_model(model_of_rows, (size_t)2, "2x1x1x1:2,4");
    struct text_model three = text_model(model_of_rows, (size_t)3, "3x1x1x1:2,4,6");
    convoy_model *model, *reshaped;
    assert_ok(load_text_model(&two, NULL, &model));
    assert_fails(convoy_model_reshape(model, one.inputs.at, 1, &reshaped), CONVOY_UNSUPPORTED,
                 "(If): these inputs take its then_branch");
    assert_ok(convoy_model_reshape(model, three.inputs.at, 1, &reshaped));
    convoy_model_destroy(model);
    struct tensors outputs = run_model(reshaped, &three.inputs);
    assert_tensor(&outputs.at[0], &three.outputs.at[0], "three rows");
    release_outputs(&outputs);
    convoy_model_destroy(reshaped);

    assert_ok(load_text_model(&one, NULL, &model));
    assert_fails(convoy_model_reshape(model, two.inputs.at, 1, &reshaped), CONVOY_UNSUPPORTED,
                 "(If): these inputs take its else_branch");
    convoy_model_destroy(model);
    release_text_model(&one);
    release_text_model(&two);
    release_text_model(&three);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_gives_its_result),
        cmocka_unit_test(each_error_names_its_cause),
        cmocka_unit_test(nesting_and_expansion_have_limits),
        cmocka_unit_test(a_deeply_nested_file_does_not_overflow_the_stack),
        cmocka_unit_test(layers_fuse_across_calls_and_keep_their_names),
        cmocka_unit_test(a_reshape_keeps_its_branch_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
