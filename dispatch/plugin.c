/* Fits a user's convoy_kernel to the contract of the built-in ones. A task is one image. */
#include "convoy/kernel.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/size.h"
#include "dispatch/cpu.h"
#include "dispatch/kernel_list.h"

#include <pthread.h>
#include <string.h>

enum {
    NAME_BYTES = 64
};

/* A guess, which only decides whether a batch is worth several threads. */
#define FLOPS_PER_CYCLE 8.0

struct plugin {
    struct conv_kernel row;
    convoy_kernel user;
    char name[NAME_BYTES];
};

/* Packed data: | this header | zeros, for a missing bias | what the user's kernel packs | */
struct header {
    const convoy_kernel *user;
    convoy_kernel_problem problem;
    size_t user_offset;
    float no_bias[];
};

static convoy_kernel_problem one_image(const struct conv_problem *problem) {
    convoy_kernel_problem image = {problem->shape, problem->out_height, problem->out_width};
    image.shape.batch = 1;
    return image;
}

static size_t header_bytes(const struct conv_problem *problem) {
    return round_up(sizeof(struct header) + problem->shape.out_channels * sizeof(float),
                    CACHE_LINE);
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_kernel *user = self->variant;
    const convoy_kernel_problem image = one_image(problem);
    return user->refuses ? user->refuses(&image) : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return 0;
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    const convoy_kernel *user = self->variant;
    const convoy_kernel_problem image = one_image(problem);
    return (struct conv_needs){
        .packed_bytes = size_add(header_bytes(problem), user->packed_bytes(&image)),
        .scratch_bytes = user->scratch_bytes ? user->scratch_bytes(&image) : 0,
        .tasks = problem->shape.batch,
        .operations = nominal_flops(problem),
        .cycles = (double)nominal_flops(problem) / FLOPS_PER_CYCLE,
    };
}

static void pack(const struct conv_kernel *self, const struct conv_problem *problem,
                 const float *weights, const float *bias, void *packed) {
    struct header *header = packed;
    header->user = self->variant;
    header->problem = one_image(problem);
    header->user_offset = header_bytes(problem);
    header->user->pack(&header->problem, weights, bias ? bias : header->no_bias,
                       (char *)packed + header->user_offset);
}

static void run(const void *packed, const struct conv_buffers *buffers, size_t first, size_t end) {
    const struct header *header = packed;
    const convoy_kernel_problem *problem = &header->problem;
    const size_t outputs = problem->out_height * problem->out_width * problem->shape.out_channels;
    for (size_t image = first; image < end; image++) {
        header->user->run(problem, (const char *)packed + header->user_offset,
                          buffers->input + image * input_image_floats(&problem->shape),
                          buffers->output + image * outputs, buffers->scratch);
    }
}

/* Names appear unquoted in CONVOY_KERNEL, the tuning file and benchmark filters. */
static convoy_status check_name(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (!name || !*name || name[strspn(name, allowed)] != '\0' || strlen(name) >= NAME_BYTES) {
        return FAIL(CONVOY_INVALID, "its name must be 1 to %d letters, digits and underscores",
                    NAME_BYTES - 1);
    }
    return CONVOY_OK;
}

static convoy_status check_fields(const convoy_kernel *user, enum isa *isa) {
    TRY(check_name(user->name));
    if (!user->packed_bytes || !user->pack || !user->run) {
        return FAIL(CONVOY_INVALID, "its %s function is null",
                    user->run ? (user->pack ? "packed_bytes" : "pack") : "run");
    }
    if (!(user->error_bound >= 0 && user->error_bound <= WINOGRAD_ERROR_BOUND)) {
        return FAIL(CONVOY_INVALID, "its error bound is %g, but convoy promises at most %g",
                    user->error_bound, WINOGRAD_ERROR_BOUND);
    }
    return convoy_read_isa(user->isa ? user->isa : "generic", isa);
}

static bool is_registered(const convoy_kernel *user) {
    const struct conv_kernel *row = convoy_kernel_named(user->name);
    if (!row || row->run != run) {
        return false;
    }
    const convoy_kernel *earlier = row->variant;
    return earlier->run == user->run && earlier->pack == user->pack;
}

/* Static, because kernels outlive any allocator. The spare slot lets the list say it is full. */
static convoy_status add_plugin(const convoy_kernel *user, enum isa isa) {
    static struct plugin plugins[MAX_PLUGIN_KERNELS + 1];
    static size_t count;
    struct plugin *plugin = &plugins[count];
    memcpy(plugin->name, user->name, strlen(user->name) + 1);
    plugin->user = *user;
    plugin->row = (struct conv_kernel){
        .name = plugin->name,
        .family = FAMILY_PLUGIN,
        .isa = isa,
        .error_bound = user->error_bound > 0 ? user->error_bound : DIRECT_ERROR_BOUND,
        .exact = user->exact,
        .variant = &plugin->user,
        .refuses = refuses,
        .extras = extras,
        .needs = needs,
        .pack = pack,
        .run = run,
    };
    TRY(convoy_kernel_list_add(&plugin->row));
    count++;
    return CONVOY_OK;
}

convoy_status convoy_kernel_register(const convoy_kernel *kernel) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!kernel) {
        return FAIL(CONVOY_INVALID, "convoy_kernel_register: kernel is null");
    }
    convoy_kernel user;
    TRY(READ_OPTIONS(convoy_kernel, kernel, &user));
    enum isa isa;
    convoy_status status = check_fields(&user, &isa);
    if (status == CONVOY_OK) {
        pthread_mutex_lock(&lock);
        status = is_registered(&user) ? CONVOY_OK : add_plugin(&user, isa);
        pthread_mutex_unlock(&lock);
    }
    if (status != CONVOY_OK) {
        convoy_set_error("kernel \"%s\": %s", user.name ? user.name : "", convoy_last_error());
    }
    return status;
}
