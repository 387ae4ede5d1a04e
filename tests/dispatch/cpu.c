#include "dispatch/caches.h"
#include "dispatch/cpu_count.h"
#include "tests/dispatch/support.h"

#include <sched.h>
#include <sys/stat.h>

static enum isa best(uint32_t leaf1_ecx, uint32_t leaf7_ebx, uint64_t xcr0) {
    return convoy_best_isa(
        convoy_decode_x86((struct x86_registers){leaf1_ecx, leaf7_ebx, xcr0, 0, 0}));
}

static void any_missing_bit_gives_the_next_lower_set(void **state) {
    (void)state;
    const uint32_t all = UINT32_MAX;
    assert_int_equal(best(all, all, all), ISA_AVX512);
    assert_int_equal(best(0, 0, 0), ISA_GENERIC);
    assert_int_equal(best(0x18001000, 0x20, 0x7), ISA_AVX2);
    assert_int_equal(best(0x18001000, 0xC0030020, 0xE7), ISA_AVX512);

    for (unsigned bit = 0; bit < 32; bit++) {
        const uint32_t without = ~(1U << bit);
        const bool fma_osxsave_or_avx = bit == 12 || bit == 27 || bit == 28;
        assert_int_equal(best(without, all, all), fma_osxsave_or_avx ? ISA_GENERIC : ISA_AVX512);

        const bool f_dq_bw_or_vl = bit == 16 || bit == 17 || bit == 30 || bit == 31;
        const enum isa with_avx2 = f_dq_bw_or_vl ? ISA_AVX2 : ISA_AVX512;
        assert_int_equal(best(all, without, all), bit == 5 ? ISA_GENERIC : with_avx2);

        const enum isa with_ymm_saved = bit >= 5 && bit <= 7 ? ISA_AVX2 : ISA_AVX512;
        assert_int_equal(best(all, all, without),
                         bit == 1 || bit == 2 ? ISA_GENERIC : with_ymm_saved);
    }
}

static bool runs(enum isa isa, unsigned features, isa_set available) {
    return can_run(available, &(struct conv_kernel){.isa = isa, .features = features});
}

static void features_are_independent_of_the_best_set(void **state) {
    (void)state;
    const uint32_t all = UINT32_MAX;
    const isa_set alder_lake = convoy_decode_x86((struct x86_registers){all, 0x20, 0x7, 0, 0x10});
    const isa_set zen_4 = convoy_decode_x86((struct x86_registers){all, all, all, 0x800, 0});
    assert_true(runs(ISA_AVX2, FEATURE_AVX_VNNI, alder_lake));
    assert_false(runs(ISA_AVX2, FEATURE_AVX_VNNI, zen_4));
    assert_true(runs(ISA_AVX512, FEATURE_AVX512_VNNI, zen_4));

    /* Neither a ceiling nor an operating system that hides the registers leaves the feature. */
    assert_false(zen_4 & convoy_isas_up_to(ISA_AVX2) & FEATURE_AVX512_VNNI);
    assert_int_equal(convoy_decode_x86((struct x86_registers){all, all, 0, all, all}),
                     ISA_BIT(ISA_GENERIC));
}

static void unreported_and_absurd_caches_get_usual_sizes(void **state) {
    (void)state;
    const struct caches zen_5 = {48 << 10, 1 << 20, 32 << 20},
                        zen_2 = {32 << 10, 512 << 10, 16 << 20};
    struct caches caches = convoy_plausible_caches(48 << 10, 1 << 20, 384 << 20);
    assert_memory_equal(&caches, &zen_5, sizeof caches);
    caches = convoy_plausible_caches(0, -1, 7);
    assert_memory_equal(&caches, &zen_2, sizeof caches);
}

static void the_tightest_quota_on_the_way_up_counts(void **state) {
    (void)state;
    assert_int_equal(convoy_cgroup_cpus("missing", "."), SIZE_MAX);
    assert_int_equal(mkdir("a", S_IRWXU) | mkdir("a/b", S_IRWXU), 0);
    write_text("membership", "0::/a/b\n");
    write_text("a/b/cpu.max", "max 100000\n");
    assert_int_equal(convoy_cgroup_cpus("membership", "."), SIZE_MAX);
    write_text("a/cpu.max", "250000 100000\n");
    write_text("cpu.max", "800000 100000\n");
    assert_int_equal(convoy_cgroup_cpus("membership", "."), 3);
}

/* A container sees its own group at the mount's root, under a path that doesn't exist there. */
static void version_one_quotas_count_too(void **state) {
    (void)state;
    assert_int_equal(mkdir("cpu,cpuacct", S_IRWXU), 0);
    write_text("membership", "5:memory:/docker/x\n4:cpu,cpuacct:/docker/x\nnonsense\n");
    write_text("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(convoy_cgroup_cpus("membership", "."), SIZE_MAX);
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(convoy_cgroup_cpus("membership", "."), 1);
}

static void a_version_one_mount_may_name_its_controllers_differently(void **state) {
    (void)state;
    assert_int_equal(mkdir("cpu,cpuacct", S_IRWXU) | mkdir("cpu,cpuacct/job", S_IRWXU), 0);
    write_text("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    write_text("cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
    write_text("membership", "4:cpuacct,cpu:/job\n");
    assert_int_equal(convoy_cgroup_cpus("membership", "."), 2);
    assert_int_equal(rename("cpu,cpuacct", "cpu"), 0);
    assert_int_equal(convoy_cgroup_cpus("membership", "."), 2);
    write_text("membership", "5:cpuset:/job\n4:cpuacct,cpu:/\n");
    assert_int_equal(convoy_cgroup_cpus("membership", "."), SIZE_MAX);
}

static void affinity_limits_the_count(void **state) {
    (void)state;
    cpu_set_t before;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(convoy_usable_cpus(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_missing_bit_gives_the_next_lower_set),
        cmocka_unit_test(features_are_independent_of_the_best_set),
        cmocka_unit_test(unreported_and_absurd_caches_get_usual_sizes),
        FOLDER_TEST(the_tightest_quota_on_the_way_up_counts),
        FOLDER_TEST(version_one_quotas_count_too),
        FOLDER_TEST(a_version_one_mount_may_name_its_controllers_differently),
        cmocka_unit_test(affinity_limits_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
