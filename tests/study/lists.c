/* List files, as people and spreadsheets save them. */
#include "core/size.h"
#include "study/layers/layers.h"
#include "tests/support/test.h"

#include <stdio.h>

#define FIRST "1x8x14x14,k=16,f=5x3,s=2,p=1,d=1,g=1"
#define SECOND "2x4x9x7,k=4,f=1x1,s=1,p=0,d=1,g=2"

static char warning[256];

static void keep_warning(void *context, convoy_log_level level, const char *message) {
    (void)context, (void)level;
    snprintf(warning, sizeof warning, "%s", message);
}

static convoy_status read_list(const char *bytes, size_t size, struct layer_list *list) {
    static const struct log log = {.write = keep_warning};
    warning[0] = '\0';
    *list = (struct layer_list){.log = &log};
    return convoy_read_layer_list(list, "list.csv", bytes, size);
}

static void expect_both(const char *bytes, size_t size) {
    struct layer_list list;
    assert_ok(read_list(bytes, size, &list));
    assert_int_equal(list.count, 2);
    assert_string_equal(list.layers[0].name, "conv 1");
    assert_string_equal(list.layers[0].text, FIRST);
    assert_string_equal(list.layers[1].name, "3x3");
    assert_string_equal(list.layers[1].text, SECOND);
    convoy_release_layers(&list);
}

static void every_form_gives_the_same_layers(void **state) {
    (void)state;
    static const char *const forms[] = {
        "conv 1, " FIRST "\n3x3," SECOND,
        "# name, shape\nconv 1\t" FIRST "\t\n3x3 " SECOND " # a note\n",
        "\xEF\xBB\xBF\"conv 1\",\"" FIRST "\"\r\n,\r\n\r\n\"3x3\",\"" SECOND "\"\r\n",
        "sep=;\rThe shape of each layer;;\r;;\rName;SHAPE;Note\rconv 1;" FIRST ";a,b\r3x3;" SECOND,
        "Layers (batch=1)\nconv 1," FIRST "\n3x3," SECOND,
        "For 224x224x3 pictures, k=16\nDraft\nname,shape\nconv 1," FIRST "\n3x3," SECOND,
        "name,shape,kind\nconv 1," FIRST ",x\n3x3,g2ic4ih9iw7oc4kh1kw1,shape\n",
        "shape,layer,note\n" FIRST ",conv 1,x\n" SECOND ",3x3,y\n",
        "name,shape,note\nconv 1," FIRST ",x\n3x3," SECOND ",\n",
        ";conv 1;1X8X14X14;K=16;F=5x3;S=2;P=1\n;3x3;2x4x9x7;k=4;f=1;g=2;\n",
        "name\tn\tc\th\tw\tk\tr\ts\tstride\tpad\tdilation\tgroups\n"
        "conv 1\t1\t8\t14\t14\t16\t5\t3\t2\t1\t1\t1\n3x3\t2\t4\t9\t7\t4\t1\t1\t1\t0\t1\t2\n",
        FIRST "\tconv 1\n" SECOND ";3x3",
        "conv 1,1,8,14,14,16,5,3,2,1,1,1\n3x3,2,4,9,7,4,1,1,1,0,1,2\n",
        "K;Batch;C;H;W;F;S;P;G;Layer name\n16,0;;8;14;;5x3;2;1;;conv "
        "1\n4.00;2;0.4E+01;9;7;1;;;2;3x3\n",
        "mb1ic8ih14iw14oc16kh5kw3sh2sw2ph1pw1n\"conv 1\"\n3x3,g2ic4ih9iw7oc4kh1kw1\n",
        "layer,shape,kernel\nconv 1,\"" FIRST "\",a\nconv 1,\"" FIRST "\",b\n3x3,\"" SECOND
        "\",a\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        expect_both(forms[i], strlen(forms[i]));
        assert_string_equal(warning, "");
    }
    char wide[512] = "\xFF\xFE";
    for (size_t i = 0; forms[0][i]; i++) {
        wide[2 + 2 * i] = forms[0][i];
    }
    expect_both(wide, 2 + 2 * strlen(forms[0]));
}

static void names_and_sweeps_survive_the_delimiters(void **state) {
    (void)state;
    const char text[] =
        "\"a, \"\"b\"\";\nc\",1x{1,2}x4x4,k=c,f=1,relu\n" SECOND "\n" FIRST ";" SECOND;
    struct layer_list list;
    assert_ok(read_list(text, strlen(text), &list));
    assert_int_equal(list.count, 4);
    assert_string_equal(list.layers[1].name, "a, \"b\";\nc");
    assert_string_equal(list.layers[1].text, "1x2x4x4,k=2,f=1x1,s=1,p=0,d=1,g=1,relu");
    assert_string_equal(list.layers[2].name, SECOND);
    convoy_release_layers(&list);
}

static void fusion_is_never_dropped(void **state) {
    (void)state;
    static const char *const forms[] = {
        "a#1,g2ic4ih9iw7oc4kh1kw1,residual,relu",
        "a#1;g2ic4ih9iw7oc4kh1kw1;residual;relu;;",
        "g2ic4ih9iw7oc4kh1kw1n\"a#1\",residual,relu # a note",
        "name,shape,fusion\na#1,g2ic4ih9iw7oc4kh1kw1,\"residual,relu\"",
        "fusion;name;shape\nresidual,relu;a#1;" SECOND,
        "shape,fusion,name\n" SECOND ",residual,relu,a#1",
        "layer,shape,fusion\na#1,\"" SECOND ",residual,relu\",\"residual,relu\"",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct layer_list list;
        assert_ok(read_list(forms[i], strlen(forms[i]), &list));
        assert_string_equal(list.layers[0].name, "a#1");
        assert_string_equal(list.layers[0].text, SECOND ",residual,relu");
        assert_string_equal(warning, "");
        convoy_release_layers(&list);
    }
}

static void a_bad_row_is_named_by_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Title\r\n\r\na," FIRST "\r\nb,1x8x14x14,k=16\r\n",
         "line 4: shape \"1x8x14x14,k=16\": f="},
        {"a,1x8x14,k=16,f=3\nb," FIRST, "line 1: \"a,1x8x14,k=16,f=3\" is not a layer"},
        {"\"a\nb\"," FIRST "\nbanana\n", "line 3: \"banana\" is not a layer"},
        {"name,shape\na,\n", "line 2: shape \"\""},
        {"name,shape\na,\"" FIRST "\n", "line 2: a quote is never closed"},
        {"c;h;k;f\n1,024;8;8;1\n", "line 2: c is \"1,024\""},
        {"c;h;k;f\n8.5;8;8;1\n", "line 2: c is \"8.5\""},
        {"c;h;k;f\n1.000;8;8;1\n", "line 2: c is \"1.000\""},
        {"c,h,k,f\n1,024,8,8,1\n", "line 2: it has 5 cells, but there are 4 columns"},
        {"c,h,k,f\n8,8,,1\n", "line 2: it has no value for the column k"},
        {"a,1,8,14,14,16,5,3,2,1,1\nb," FIRST, "line 1: "},
        {"--dir=BWD_D\nmb1ic8ih9oc8kh3\n", "line 1: "},
        {"--reset\nmb1ic8ih9oc8kh3\n", "line 1: \"--reset\" is not a layer"},
        {"a,1x8x14,k=16,f=3\n", "line 1: "},
        {"name,shape\n\n", "list.csv lists no layers"},
        {"", "list.csv lists no layers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layer_list list;
        assert_fails(read_list(cases[i][0], strlen(cases[i][0]), &list), CONVOY_INVALID,
                     cases[i][1]);
        convoy_release_layers(&list);
    }
    struct layer_list list;
    assert_fails(read_list("PK\3\4\0\0", 6, &list), CONVOY_INVALID, "not text");
}

static void what_is_ignored_costs_a_warning(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"c,h,k,f,sh\n8,8,8,1,2\n", "list.csv, line 1: ignoring the column sh"},
        {"name,c,h,k,f\na,8,8,8,1\nTotal,8,8,8,1", "line 3: ignoring the row Total"},
        {"a;" FIRST ";rleu", "line 1: ignoring rleu"},
        {"a;ic4ih9oc4kh1;rleu", "line 1: ignoring rleu"},
        {"name;shape\na;" FIRST ";relu", "line 2: ignoring a cell that has no heading: relu"},
        {"a,banana\nb," FIRST, "list.csv, line 1: taken for a title"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layer_list list;
        assert_ok(read_list(cases[i][0], strlen(cases[i][0]), &list));
        assert_contains(warning, cases[i][1]);
        convoy_release_layers(&list);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_layers),
        cmocka_unit_test(names_and_sweeps_survive_the_delimiters),
        cmocka_unit_test(fusion_is_never_dropped),
        cmocka_unit_test(a_bad_row_is_named_by_line),
        cmocka_unit_test(what_is_ignored_costs_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
