/* Linux can make CPUID fault, and the handler here answers in its place. */
#include "bench/compare/avx2_only.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    EXTENDED_FEATURES = 7 /* the leaf */
};

struct leaf {
    unsigned eax, ebx, ecx, edx;
};

#define BIT(number) (1U << (number))

/* By subleaf. */
static const struct leaf hidden[] = {
    /* Every part of AVX-512, and AMX. */
    {.ebx = BIT(16) | BIT(17) | BIT(21) | BIT(26) | BIT(27) | BIT(28) | BIT(30) | BIT(31),
     .ecx = BIT(1) | BIT(6) | BIT(11) | BIT(12) | BIT(14),
     .edx = BIT(2) | BIT(3) | BIT(8) | BIT(22) | BIT(23) | BIT(24) | BIT(25)},
    /* AVX-VNNI, AVX-512's bf16 and AMX's fp16; the later VNNIs, AVX-NE-CONVERT and AVX10. */
    {.eax = BIT(4) | BIT(5) | BIT(21), .edx = BIT(4) | BIT(5) | BIT(10) | BIT(19)},
};

static atomic_ulong answers;

static long allow_cpuid(bool allowed) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, (unsigned long)allowed);
}

static struct leaf ask(unsigned number, unsigned subleaf) {
    struct leaf leaf;
    __cpuid_count(number, subleaf, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
    return leaf;
}

static void answer(int signal_number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a register holds the address */
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
        signal(signal_number, SIG_DFL); /* a real fault, which now recurs and ends the process */
        return;
    }
    const unsigned number = (unsigned)registers[REG_RAX], subleaf = (unsigned)registers[REG_RCX];
    allow_cpuid(true);
    const struct leaf real = ask(number, subleaf);
    allow_cpuid(false);
    const struct leaf mask =
        number == EXTENDED_FEATURES && subleaf < 2 ? hidden[subleaf] : (struct leaf){0};
    registers[REG_RAX] = real.eax & ~mask.eax;
    registers[REG_RBX] = real.ebx & ~mask.ebx;
    registers[REG_RCX] = real.ecx & ~mask.ecx;
    registers[REG_RDX] = real.edx & ~mask.edx;
    registers[REG_RIP] += 2;
    answers++;
}

static bool has_anything_to_hide(void) {
    const struct leaf first = ask(EXTENDED_FEATURES, 0), second = ask(EXTENDED_FEATURES, 1);
    return (first.ebx & hidden[0].ebx) || (second.eax & hidden[1].eax);
}

int hide_beyond_avx2(void) {
    if (!has_anything_to_hide()) {
        return 0;
    }
    const struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSEGV, &action, NULL) == 0 && allow_cpuid(false) == 0 ? 0 : errno;
}

unsigned long answered_questions(void) {
    return answers;
}
