/* Files are replaced all together or not at all, however the program ends. */
#include "frame/output.h"
#include "tests/cli/support/shell.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

static void begin_both(struct output_file files[2]) {
    for (size_t i = 0; i < 2; i++) {
        assert_ok(begin_output(i ? "out/b" : "out/a", &files[i]));
        fputs("new\n", files[i].stream);
        assert_ok(close_output(&files[i]));
    }
}

static int write_old_files(void **state) {
    (void)state;
    expect_exit(0, "rm -rf out && mkdir out && echo old | tee out/a >out/b");
    return 0;
}

static void assert_folder_holds(const char *lines) {
    expect_exit(0, "cd out && grep -s . * || true");
    assert_string_equal(printed(), lines);
}

static void interrupt_writing(int number) {
    const pid_t child = fork();
    if (child == 0) {
        signal(number, SIG_DFL); /* a shell's background jobs start with some ignored */
        struct output_file files[2];
        begin_both(files);
        raise(number);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == number);
}

static void a_signal_leaves_only_the_old_files(void **state) {
    (void)state;
    for (const int *number = (int[]){SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0}; *number; number++) {
        interrupt_writing(*number);
        assert_folder_holds("a:old\nb:old\n");
    }
}

static void what_a_killed_run_left_does_not_stop_the_next(void **state) {
    (void)state;
    interrupt_writing(SIGKILL);
    expect_exit(0, "cat out/a out/b");
    assert_string_equal(printed(), "old\nold\n");
    struct output_file files[2];
    begin_both(files);
    assert_ok(finish_outputs(files, 2, CONVOY_OK));
    assert_folder_holds("a:new\na.0.part:new\nb:new\nb.0.part:new\n");
}

static void a_failed_rename_brings_the_old_files_back(void **state) {
    (void)state;
    struct output_file files[2];
    begin_both(files);
    assert_int_equal(unlink(files[1].temporary), 0);
    assert_fails(finish_outputs(files, 2, CONVOY_OK), CONVOY_IO_ERROR, "cannot write out/b");
    assert_folder_holds("a:old\nb:old\n");
}

static void a_link_stays_and_its_target_is_replaced_whole(void **state) {
    (void)state;
    expect_exit(0, "mv out/b out/c && ln -s c out/b");
    struct output_file files[2];
    begin_both(files);
    assert_int_equal(finish_outputs(files, 2, CONVOY_INVALID), CONVOY_INVALID);
    assert_folder_holds("a:old\nb:old\nc:old\n");
    begin_both(files);
    assert_ok(finish_outputs(files, 2, CONVOY_OK));
    assert_folder_holds("a:new\nb:new\nc:new\n");
}

static void run_replaces_no_output_unless_it_can_write_all(void **state) {
    (void)state;
    skip_without("node-tests");
    expect_refusal("cannot write out/output_1.npy",
                   "echo old >out/output_0.npy; mkdir out/output_1.npy; "
                   "case=node-tests/test_split_equal_parts_2d; convoy run $case/model.onnx "
                   "--input $case/test_data_set_0/input_0.pb --output-dir out");
    assert_folder_holds("a:old\nb:old\noutput_0.npy:old\n");
}

int main(void) {
    setenv("LC_ALL", "C", 1); /* for the order of files */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_signal_leaves_only_the_old_files, write_old_files),
        cmocka_unit_test_setup(what_a_killed_run_left_does_not_stop_the_next, write_old_files),
        cmocka_unit_test_setup(a_failed_rename_brings_the_old_files_back, write_old_files),
        cmocka_unit_test_setup(a_link_stays_and_its_target_is_replaced_whole, write_old_files),
        cmocka_unit_test_setup(run_replaces_no_output_unless_it_can_write_all, write_old_files),
    };
    return run_in_scratch_folder(tests);
}
