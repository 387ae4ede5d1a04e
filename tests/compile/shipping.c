/* A compiled MNIST-8 as it would be shipped: what it weighs, what it loads, and where it refuses
 * to run. These need a native release build. */
#include "dispatch/compiled/symbol.h"
#include "tests/compile/support.h"

#include <stdlib.h>
#include <sys/stat.h>

#define LINK_SHARED(program)                                                                       \
    COMPILER " out/net.c out/net_main.c -o " program " " SHARED_LIBRARY                            \
             " -Wl,-rpath,$(dirname " SHARED_LIBRARY ")"

static void it_is_small_and_loads_only_the_c_library(void **state) {
    (void)state;
    expect_exit(0, COMPILE_NET BUILTIN_MODEL " && " BUILD_NET " -O2 && ./net");
    expect_exit(0, "nm net");
    assert_contains(printed(), "convoy_dense_");
    expect_exit(1, "nm net | grep -E 'convoy_(kernel_|naive|im2col|pack_|model|allocate|builtin)'");

    expect_exit(0, "strip net && readelf -d net | sed -n 's/.*NEEDED.*\\[\\(.*\\)\\]/\\1/p' | "
                   "grep -v ^ld-");
    assert_string_equal(printed(), "libc.so.6\n");
    struct stat facts;
    assert_int_equal(stat("net", &facts), 0);
    assert_in_range(facts.st_size, 1, 150000);
}

static void it_never_touches_the_heap(void **state) {
    (void)state;
    if (!have("valgrind")) {
        skip();
    }
    expect_exit(0, "CONVOY_ISA=avx2 " COMPILE_NET BUILTIN_MODEL " && " BUILD_NET " -s && "
                   "head -c 3136 /dev/zero >blank && valgrind --error-exitcode=9 ./net blank");
    assert_contains(reported(), "total heap usage: 0 allocs");
}

static void a_lesser_cpu_gets_an_error(void **state) {
    (void)state;
    const char *isas[4];
    const size_t count = usable_isas(isas);
    if (!have("qemu-x86_64") || strncmp(isas[count - 1], "avx", 3) != 0) {
        skip();
    }
    for (size_t i = 0; i < count; i++) {
        expect_exit(0, COMPILE_NET BUILTIN_MODEL " --isa %s && " BUILD_NET, isas[i]);
        expect_exit(strcmp(isas[i], "avx512") == 0, "qemu-x86_64 -cpu Haswell ./net");
        if (i == 0) {
            expect_exit(0, "qemu-x86_64 -cpu qemu64 ./net");
        } else {
            expect_refusal("which this CPU lacks: compile the model with --isa generic",
                           "qemu-x86_64 -cpu qemu64 ./net");
        }
    }
}

static void the_shared_library_serves_too(void **state) {
    (void)state;
    expect_exit(0, "CONVOY_KERNEL=im2col " COMPILE_NET BUILTIN_MODEL " --threads 2 && " BUILD_NET);
    expect_exit(0, LINK_SHARED("dynamic") " && ./dynamic >got && ./net | cmp - got");
}

/* Changing one letter of the symbol stands for a program from another release. */
static void another_layout_neither_links_nor_loads(void **state) {
    (void)state;
    const char *symbol = convoy_runtime_symbol;
    const int kept = (int)strlen(symbol) - 1;
    expect_exit(0, COMPILE_NET BUILTIN_MODEL " && " LINK_SHARED("dynamic"));
    expect_exit(0, "LC_ALL=C sed -i s/%s/%.*sx/g dynamic out/net.c", symbol, kept, symbol);
    expect_refusal("convoy_runtime_for_layout_", BUILD_NET);
    expect_exit(127, "./dynamic");
    assert_contains(reported(), "undefined symbol: convoy_runtime_for_layout_");
    assert_string_equal(printed(), "");
}

static void any_edit_to_a_source_changes_the_fingerprint(void **state) {
    (void)state;
#define FINGERPRINT(output)                                                                        \
    "cmake -DTARGET=x '-DSOURCES=a.c;b.c' -DOUTPUT=" output                                        \
    " -P source/dispatch/compiled/fingerprint.cmake"
    expect_exit(0, "echo 1 | tee a.c >b.c && " FINGERPRINT("one") " && " FINGERPRINT("same"));
    expect_exit(0, "echo 2 >b.c && " FINGERPRINT("other") " && cmp one same && ! cmp one other");
}

static void other_compilers_take_it_without_a_warning(void **state) {
    (void)state;
    if (!have("clang") || !have("g++")) {
        skip();
    }
#define STRICT " -Wall -Wextra -Wpedantic -Werror -Iout -Isource/include "
    expect_exit(0, COMPILE_NET BUILTIN_MODEL " && clang -std=c11" STRICT "-c out/*.c");
    expect_exit(0, "echo 'int main() { return net_run(0, 0, 0) != CONVOY_INVALID; }' >caller.cc");
    expect_exit(0, "g++ -std=c++11" STRICT "-include net.h caller.cc net.o " LIBRARIES);
    expect_exit(0, "./a.out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_small_and_loads_only_the_c_library),
        cmocka_unit_test(it_never_touches_the_heap),
        cmocka_unit_test(a_lesser_cpu_gets_an_error),
        cmocka_unit_test(the_shared_library_serves_too),
        cmocka_unit_test(another_layout_neither_links_nor_loads),
        cmocka_unit_test(any_edit_to_a_source_changes_the_fingerprint),
        cmocka_unit_test(other_compilers_take_it_without_a_warning),
    };
    return run_in_scratch_folder(tests);
}
