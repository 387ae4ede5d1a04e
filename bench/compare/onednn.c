#include "bench/compare/onednn.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#define TRY_DNNL(call) TRY(checked(call, #call))

enum argument {
    INPUT,
    WEIGHTS,
    BIAS,
    OUTPUT,
    SCRATCHPAD,
    ARGUMENT_COUNT
};

static const int argument_ids[ARGUMENT_COUNT] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS,
                                                 DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD};

struct setup {
    const char *name;
    dnnl_format_tag_t input_layout, output_layout;
};

/* `any` is what oneDNN recommends, but another layout sometimes reaches a faster kernel. */
static const struct setup setups[] = {
    {"any", dnnl_format_tag_any, dnnl_format_tag_any},
    {"nhwc", dnnl_nhwc, dnnl_nhwc},
    {"nChw16c", dnnl_nChw16c, dnnl_nChw16c},
    {"nChw8c", dnnl_nChw8c, dnnl_nChw8c},
    {"nchw to nChw16c", dnnl_nchw, dnnl_nChw16c},
    {"nchw to nChw8c", dnnl_nchw, dnnl_nChw8c},
    {"nchw", dnnl_nchw, dnnl_nchw},
};

struct onednn_conv {
    const struct layer_data *data;
    dnnl_primitive_desc_t plan;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[ARGUMENT_COUNT];
    void *buffers[ARGUMENT_COUNT]; /* from our allocator, for the same alignment and page size */
    char description[128];
};

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_attr_t own_scratchpad;

static convoy_status checked(dnnl_status_t status, const char *call) {
    return status == dnnl_success ? CONVOY_OK
                                  : FAIL(CONVOY_UNSUPPORTED, "%.*s: %s", (int)strcspn(call, "("),
                                         call, dnnl_status2str(status));
}

convoy_status start_onednn(const convoy_dispatcher *dispatcher) {
#ifdef __x86_64__
    const char *isa = convoy_dispatcher_isa(dispatcher);
    if (strcmp(isa, "avx512") != 0) {
        TRY_DNNL(dnnl_set_max_cpu_isa(strcmp(isa, "avx2") == 0 ? dnnl_cpu_isa_avx2
                                                               : dnnl_cpu_isa_sse41));
    }
#endif
    /* Both sides use the process's one OpenMP pool, so no idle worker of one spins on a core that
     * the other needs. */
    if (dnnl_version()->cpu_runtime != DNNL_RUNTIME_OMP) {
        return FAIL(CONVOY_UNSUPPORTED, "this oneDNN was not built for OpenMP");
    }
    omp_set_num_threads((int)convoy_dispatcher_threads(dispatcher));
    TRY_DNNL(dnnl_engine_create(&engine, dnnl_cpu, 0));
    TRY_DNNL(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    TRY_DNNL(dnnl_primitive_attr_create(&own_scratchpad));
    TRY_DNNL(dnnl_primitive_attr_set_scratchpad_mode(own_scratchpad, dnnl_scratchpad_mode_user));
    return CONVOY_OK;
}

const char *onednn_version(void) {
    static char text[64];
    const dnnl_version_t *version = dnnl_version();
    snprintf(text, sizeof text, "oneDNN %d.%d.%d", version->major, version->minor, version->patch);
    return text;
}

/* Null on failure, which the call that gets it then reports. */
static dnnl_memory_desc_t describe(const struct layer_data *data, enum argument argument,
                                   dnnl_format_tag_t layout) {
    const convoy_conv_shape *shape = &data->problem.shape;
    const size_t groups = shape->groups;
    const size_t sizes[][5] = {
        [INPUT] = {shape->batch, shape->channels, shape->height, shape->width},
        [WEIGHTS] = {groups, shape->out_channels / groups, shape->channels / groups,
                     shape->filter_height, shape->filter_width},
        [BIAS] = {shape->out_channels},
        [OUTPUT] = {shape->batch, shape->out_channels, data->problem.out_height,
                    data->problem.out_width},
    };
    dnnl_dims_t dims;
    int rank = 0;
    /* Weights with a group dimension, even of 1, would take oneDNN's paths for groups. */
    const size_t first = argument == WEIGHTS && groups == 1;
    for (size_t i = first; i < COUNT_OF(sizes[0]) && sizes[argument][i]; i++) {
        dims[rank++] = (dnnl_dim_t)sizes[argument][i];
    }
    dnnl_memory_desc_t description = NULL;
    dnnl_memory_desc_create_with_tag(&description, rank, dims, dnnl_f32, layout);
    return description;
}

static convoy_status plan_conv(struct onednn_conv *conv, const struct setup *setup) {
    const convoy_conv_shape *shape = &conv->data->problem.shape;
    const dnnl_dims_t strides = {(dnnl_dim_t)shape->stride_y, (dnnl_dim_t)shape->stride_x};
    const dnnl_dims_t gaps = {(dnnl_dim_t)shape->dilation_y - 1, (dnnl_dim_t)shape->dilation_x - 1};
    const dnnl_dims_t before = {(dnnl_dim_t)shape->pad_top, (dnnl_dim_t)shape->pad_left};
    const dnnl_dims_t after = {(dnnl_dim_t)shape->pad_bottom, (dnnl_dim_t)shape->pad_right};
    dnnl_memory_desc_t wanted[] = {
        [INPUT] = describe(conv->data, INPUT, setup->input_layout),
        [WEIGHTS] = describe(conv->data, WEIGHTS, dnnl_format_tag_any),
        [BIAS] = describe(conv->data, BIAS, dnnl_format_tag_any),
        [OUTPUT] = describe(conv->data, OUTPUT, setup->output_layout),
    };
    const dnnl_status_t status = dnnl_convolution_forward_primitive_desc_create(
        &conv->plan, engine, dnnl_forward_inference, dnnl_convolution_direct, wanted[INPUT],
        wanted[WEIGHTS], wanted[BIAS], wanted[OUTPUT], strides, gaps, before, after,
        own_scratchpad);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        dnnl_memory_desc_destroy(wanted[i]);
    }
    return checked(status, "planning a convolution");
}

static const_dnnl_memory_desc_t planned(const struct onednn_conv *conv, enum argument argument) {
    return dnnl_primitive_desc_query_md(conv->plan, dnnl_query_exec_arg_md, argument_ids[argument]);
}

static const char *implementation(const struct onednn_conv *conv) {
    const char *name = "";
    dnnl_primitive_desc_query(conv->plan, dnnl_query_impl_info_str, 0, (void *)&name);
    return name;
}

static bool same_plan(const struct onednn_conv *a, const struct onednn_conv *b) {
    return strcmp(implementation(a), implementation(b)) == 0 &&
           dnnl_memory_desc_equal(planned(a, INPUT), planned(b, INPUT)) &&
           dnnl_memory_desc_equal(planned(a, OUTPUT), planned(b, OUTPUT));
}

static convoy_status execute(const_dnnl_primitive_t primitive, int count,
                             const dnnl_exec_arg_t *arguments) {
    TRY_DNNL(dnnl_primitive_execute(primitive, stream, count, arguments));
    TRY_DNNL(dnnl_stream_wait(stream));
    return CONVOY_OK;
}

/* Reorders `values`, in a plain layout, into the convolution's memory; the output goes the other
 * way. After a failed step each later one fails too, so only the last is checked. */
static convoy_status reorder(const struct onednn_conv *conv, enum argument argument,
                             dnnl_format_tag_t layout, float *values) {
    dnnl_memory_desc_t plain = describe(conv->data, argument, layout);
    const_dnnl_memory_desc_t from = argument == OUTPUT ? planned(conv, argument) : plain;
    const_dnnl_memory_desc_t to = argument == OUTPUT ? plain : planned(conv, argument);
    dnnl_memory_t ours = NULL, theirs = conv->arguments[argument].memory;
    dnnl_primitive_desc_t plan = NULL;
    dnnl_primitive_t primitive = NULL;
    dnnl_memory_create(&ours, plain, engine, values);
    dnnl_reorder_primitive_desc_create(&plan, from, engine, to, engine, NULL);
    dnnl_primitive_create(&primitive, plan);
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, argument == OUTPUT ? theirs : ours},
                                         {DNNL_ARG_TO, argument == OUTPUT ? ours : theirs}};
    const convoy_status status = execute(primitive, COUNT_OF(arguments), arguments);
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(plan);
    dnnl_memory_destroy(ours);
    dnnl_memory_desc_destroy(plain);
    return status;
}

static convoy_status prepare_conv(struct onednn_conv *conv) {
    const struct layer_data *data = conv->data;
    TRY_DNNL(dnnl_primitive_create(&conv->primitive, conv->plan));
    for (enum argument i = 0; i < ARGUMENT_COUNT; i++) {
        conv->arguments[i].arg = argument_ids[i];
        conv->buffers[i] = convoy_allocate_aligned(dnnl_memory_desc_get_size(planned(conv, i)), 1);
        if (!conv->buffers[i]) {
            return FAIL_OUT_OF_MEMORY();
        }
        TRY_DNNL(dnnl_memory_create(&conv->arguments[i].memory, planned(conv, i), engine,
                                    conv->buffers[i]));
    }
    TRY(reorder(conv, INPUT, dnnl_nhwc, data->input));
    TRY(reorder(conv, WEIGHTS, data->problem.shape.groups > 1 ? dnnl_goihw : dnnl_oihw,
                data->weights));
    return reorder(conv, BIAS, dnnl_x, data->bias);
}

/* oneDNN's reference loops, its answer to an unsupported layout, take seconds and never win. */
static bool is_worth_racing(const struct onednn_conv *conv, const struct contestant *earlier,
                            size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (same_plan(conv, earlier[i].context)) {
            return false;
        }
    }
    return count == 0 || strncmp(implementation(conv), "ref", 3) != 0;
}

static convoy_status enter_setups(const struct layer_data *data, size_t setup_count,
                                  struct contestant *entries, size_t *count) {
    for (size_t i = 0; i < setup_count; i++) {
        struct onednn_conv *conv = convoy_allocate(1, sizeof *conv);
        if (!conv) {
            return FAIL_OUT_OF_MEMORY();
        }
        conv->data = data;
        if (plan_conv(conv, &setups[i]) != CONVOY_OK || !is_worth_racing(conv, entries, *count)) {
            destroy_onednn_conv(conv);
            continue;
        }
        snprintf(conv->description, sizeof conv->description, "%s %s", implementation(conv),
                 setups[i].name);
        entries[(*count)++] = (struct contestant){.work = run_onednn_conv, .context = conv};
        TRY(prepare_conv(conv));
    }
    return *count ? CONVOY_OK : FAIL(CONVOY_UNSUPPORTED, "oneDNN cannot run this shape");
}

convoy_status create_onednn_conv(const struct layer_data *data, const struct race_rules *rules,
                                 enum onednn_choice choice, struct onednn_conv **fastest) {
    const struct race_rules heat = {.rounds = size_max(3, rules->rounds / 3),
                                    .turn_us = rules->turn_us / 2};
    struct contestant entries[COUNT_OF(setups)];
    size_t count = 0, best = 0;
    convoy_status status =
        enter_setups(data, choice == ONEDNN_OWN ? 1 : COUNT_OF(setups), entries, &count);
    if (status == CONVOY_OK && count > 1) {
        status = run_race(&heat, entries, count);
    }
    for (size_t i = 1; status == CONVOY_OK && i < count; i++) {
        best = speedup(&entries[i], &entries[best]) > 1 ? i : best;
    }
    *fastest = status == CONVOY_OK ? entries[best].context : NULL;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].context != *fastest) {
            destroy_onednn_conv(entries[i].context);
        }
    }
    return status;
}

void destroy_onednn_conv(struct onednn_conv *conv) {
    if (!conv) {
        return;
    }
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        dnnl_memory_destroy(conv->arguments[i].memory);
        convoy_release(conv->buffers[i]);
    }
    dnnl_primitive_destroy(conv->primitive);
    dnnl_primitive_desc_destroy(conv->plan);
    convoy_release(conv);
}

convoy_status run_onednn_conv(void *conv) {
    const struct onednn_conv *self = conv;
    return execute(self->primitive, ARGUMENT_COUNT, self->arguments);
}

convoy_status read_onednn_output(struct onednn_conv *conv, float *output) {
    TRY(run_onednn_conv(conv));
    return reorder(conv, OUTPUT, dnnl_nhwc, output);
}

const char *describe_onednn_conv(const struct onednn_conv *conv) {
    return conv->description;
}
