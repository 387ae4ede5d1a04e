#include "core/float_mode.h"
#include "core/openmp.h"
#include "core/size.h"
#include "tests/support/fork.h"
#include "tests/support/test.h"

#include <float.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

enum {
    MOST = 23
};

struct record {
    unsigned task_runs[MOST], share_runs[MOST];
    pthread_t thread[MOST];
    bool flushed[MOST];
};

static bool flushes_denormals(void) {
    volatile float smallest = FLT_MIN;
    volatile float half = smallest / 2;
    uint32_t bits;
    memcpy(&bits, &(float){half}, sizeof bits);
    return bits == 0;
}

/* The output is the record. The plan is the start of the scratch, of which each share has a byte.
 */
static void note(const void *plan, const struct operands *operands, size_t first, size_t end) {
    struct record *record = operands->output;
    const size_t share = (size_t)((const char *)operands->scratch - (const char *)plan);
    record->share_runs[share] += first < end ? 1 : 100;
    record->thread[share] = pthread_self();
    record->flushed[share] = flushes_denormals();
    for (size_t task = first; task < end; task++) {
        record->task_runs[task]++;
    }
}

static void record_job(size_t threads, size_t tasks, struct record *record) {
    char scratch[MOST];
    const struct team team = convoy_openmp_team(threads);
    const struct job job = {note, scratch, tasks, size_min(threads, tasks), .scratch_bytes = 1};
    run_job(&job, &(struct operands){.output = record, .scratch = scratch, .team = &team});
}

static bool runs_each_task_once(size_t threads, size_t tasks) {
    struct record record = {0};
    record_job(threads, tasks, &record);
    bool right = true;
    for (size_t i = 0; i < MOST; i++) {
        right &= record.task_runs[i] == (i < tasks);
        right &= record.share_runs[i] == (i < tasks && i < threads);
    }
    return right;
}

static void every_task_runs_once(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 4; threads++) {
        for (size_t tasks = 1; tasks <= 9; tasks++) {
            assert_true(runs_each_task_once(threads, tasks));
        }
    }
}

static void workers_take_the_callers_float_mode_and_give_it_up(void **state) {
    (void)state;
    struct record record = {0};
    const float_mode caller = flush_denormals();
    record_job(3, 3, &record);
    restore_float_mode(flush_denormals()); /* a nested pair changes nothing */
    const bool still_flushing = flushes_denormals();
    restore_float_mode(caller);
    assert_true(record.flushed[0] && record.flushed[1] && record.flushed[2] && still_flushing);
    assert_int_equal(!pthread_equal(record.thread[0], record.thread[1]), convoy_has_threads());

    bool any_flushes = flushes_denormals();
#ifdef _OPENMP
#pragma omp parallel num_threads(3) reduction(| : any_flushes)
    any_flushes |= flushes_denormals();
#endif
    assert_false(any_flushes);
}

static void start_inner_loop(void *context, size_t share) {
    ((bool *)context)[share] = runs_each_task_once(3, MOST);
}

static void a_loop_can_start_inside_another(void **state) {
    (void)state;
    bool right[2] = {false};
    convoy_openmp_for(NULL, 2, start_inner_loop, right);
    assert_true(right[0] && right[1]);
}

static void fewer_threads_than_asked_do_all_the_work(void **state) {
    (void)state;
#ifdef _OPENMP
    const int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(0); /* every team gets one thread */
    const bool right = runs_each_task_once(4, MOST);
    omp_set_max_active_levels(levels);
    assert_true(right);
#else
    assert_true(runs_each_task_once(4, MOST));
#endif
}

static bool child_succeeds(bool (*work)(void)) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(work() ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool uses_three_threads(void) {
    struct record record = {0};
    record_job(3, 3, &record);
    const bool apart = !pthread_equal(record.thread[0], record.thread[1]) &&
                       !pthread_equal(record.thread[1], record.thread[2]);
    bool nested[2] = {false};
    convoy_openmp_for(NULL, 2, start_inner_loop, nested);
    return apart == convoy_has_threads() && nested[0] && nested[1] && runs_each_task_once(4, MOST);
}

static bool uses_three_threads_and_so_does_its_child(void) {
    return uses_three_threads() && child_succeeds(uses_three_threads) && uses_three_threads();
}

static void children_of_a_threaded_process_have_threads_too(void **state) {
    (void)state;
    if (!can_start_threads_after_fork()) {
        skip();
    }
    assert_true(uses_three_threads());
    assert_true(child_succeeds(uses_three_threads_and_so_does_its_child));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(workers_take_the_callers_float_mode_and_give_it_up),
        cmocka_unit_test(a_loop_can_start_inside_another),
        cmocka_unit_test(fewer_threads_than_asked_do_all_the_work),
        cmocka_unit_test(children_of_a_threaded_process_have_threads_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
