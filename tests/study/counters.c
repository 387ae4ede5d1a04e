/* Virtual machines seldom have hardware counters, so software events stand in for them. */
#include "study/counters.h"
#include "tests/support/test.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 40
};

static size_t page_bytes;

static convoy_status touch_pages(void *pages) {
    for (size_t i = 0; i < PAGES; i++) {
        ((volatile char *)pages)[i * page_bytes] = 1;
    }
    return CONVOY_OK;
}

static convoy_status drop_pages(void *pages) {
    return madvise(pages, PAGES * page_bytes, MADV_DONTNEED) == 0 ? CONVOY_OK : CONVOY_IO_ERROR;
}

static void events_are_counted_per_call_and_missing_ones_are_nan(void **state) {
    (void)state;
    const struct event events[COUNTER_COUNT] = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
                                                {PERF_TYPE_SOFTWARE, 9999},
                                                {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK}};
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    void *pages =
        mmap(NULL, PAGES * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    struct contestant contestant = {
        .work = touch_pages, .before_call = drop_pages, .context = pages, .best_us = 20};
    double cold[COUNTER_COUNT], warm[COUNTER_COUNT];
    assert_ok(convoy_count_events(events, &contestant, cold));
    contestant.before_call = NULL;
    assert_ok(convoy_count_events(events, &contestant, warm));
    munmap(pages, PAGES * page_bytes);
    assert_true(isnan(cold[1]));
    if (isnan(cold[0])) {
        skip(); /* the system allows no events at all */
    }
    assert_true(cold[0] == PAGES && warm[0] == 0 && cold[2] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_counted_per_call_and_missing_ones_are_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
