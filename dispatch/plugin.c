/* Fits a user's convoy_kernel to the contract of the built-in ones. A task is one image. */
#include "convoy/kernel.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/size.h"
#include "dispatch/cpu.h"
#include "dispatch/kernel_list.h"
#include "kernels/plain_packing.h"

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

/* A user's packing may depend on the image's size. So the weights are kept plainly, and what the
 * user's kernel packs from them is part of each plan. */
struct plugin_plan {
    const convoy_kernel *user;
    convoy_kernel_problem problem;
    _Alignas(CACHE_LINE) char packed[];
};

static convoy_kernel_problem one_image(const struct conv_problem *problem) {
    convoy_kernel_problem image = {problem->shape, problem->out_height, problem->out_width};
    image.shape.batch = 1;
    return image;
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
        .plan_bytes = size_add(sizeof(struct plugin_plan), user->packed_bytes(&image)),
        .scratch_bytes = user->scratch_bytes ? user->scratch_bytes(&image) : 0,
        .tasks = problem->shape.batch,
        .operations = nominal_flops(problem),
        .cycles = (double)nominal_flops(problem) / FLOPS_PER_CYCLE,
    };
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *memory) {
    struct plugin_plan *plan = memory;
    const float *bias = packed;
    plan->user = self->variant;
    plan->problem = one_image(problem);
    plan->user->pack(&plan->problem, bias + problem->shape.out_channels, bias, plan->packed);
}

static void run(const void *memory, const struct operands *operands, size_t first, size_t end) {
    const struct plugin_plan *plan = memory;
    const convoy_conv_shape *shape = &plan->problem.shape;
    const size_t inputs = shape->height * shape->width * shape->channels;
    const size_t outputs = plan->problem.out_height * plan->problem.out_width * shape->out_channels;
    for (size_t image = first; image < end; image++) {
        plan->user->run(&plan->problem, plan->packed,
                        (const float *)operands->inputs[CONV_INPUT] + image * inputs,
                        (float *)operands->output + image * outputs, operands->scratch);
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
        .packed_bytes = packed_bytes,
        .pack = pack,
        .needs = needs,
        .plan = write_plan,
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
