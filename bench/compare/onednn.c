/* oneDNN as a study's peer: one convolution, set up as its user would for the fastest inference. */
#include "core/size.h"
#include "study/peer.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Passes up what went wrong. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const char *fault_ = (call);                                                               \
        if (fault_) {                                                                              \
            return fault_;                                                                         \
        }                                                                                          \
    } while (0)
#define TRY_DNNL(call) TRY(checked(call, #call))

/* `any` is what oneDNN recommends, but another layout sometimes reaches a faster kernel. */
static const struct setup {
    const char *name;
    dnnl_format_tag_t input_layout, output_layout;
} setups[] = {
    {"any", dnnl_format_tag_any, dnnl_format_tag_any},
    {"nhwc", dnnl_nhwc, dnnl_nhwc},
    {"nChw16c", dnnl_nChw16c, dnnl_nChw16c},
    {"nChw8c", dnnl_nChw8c, dnnl_nChw8c},
    {"nchw to nChw16c", dnnl_nchw, dnnl_nChw16c},
    {"nchw to nChw8c", dnnl_nchw, dnnl_nChw8c},
    {"nchw", dnnl_nchw, dnnl_nchw},
};

struct step {
    dnnl_primitive_desc_t plan;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[PEER_BUFFER_COUNT];
    int argument_count;
};

/* oneDNN fuses all but a pool, which is a step of its own. */
struct conv {
    const struct peer_layer *layer;
    struct step convolution, pool;
    int slopes_argument; /* or 0. An 8-bit layer has its scales in their place */
    float *scaled_bias;  /* an 8-bit layer's, since oneDNN adds it after the scale */
    int8_t *weight_bytes;
    dnnl_memory_t memories[PEER_BUFFER_COUNT];
};

static dnnl_engine_t engine;
static dnnl_stream_t stream;

static const char *checked(dnnl_status_t status, const char *call) {
    static char message[128];
    if (status == dnnl_success) {
        return NULL;
    }
    snprintf(message, sizeof message, "%.*s: %s", (int)strcspn(call, "("), call,
             dnnl_status2str(status));
    return message;
}

static const char *start(const char *isa, size_t threads) {
    static const char *ceiling;
    /* Both sides use the process's one OpenMP pool, so no idle worker of one spins on a core that
     * the other needs. */
    if (dnnl_version()->cpu_runtime != DNNL_RUNTIME_OMP) {
        return "it was not built for OpenMP";
    }
    omp_set_num_threads((int)threads);
    if (ceiling) {
        return strcmp(isa, ceiling) == 0 ? NULL
                                         : "it keeps its first instruction ceiling until exit";
    }
#ifdef __x86_64__
    if (strcmp(isa, "avx512") != 0) {
        TRY_DNNL(dnnl_set_max_cpu_isa(strcmp(isa, "avx2") == 0 ? dnnl_cpu_isa_avx2_vnni
                                                               : dnnl_cpu_isa_sse41));
    }
#endif
    TRY_DNNL(dnnl_engine_create(&engine, dnnl_cpu, 0));
    TRY_DNNL(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    ceiling = isa;
    return NULL;
}

static size_t pool_height(const struct peer_layer *layer) {
    return size_max(layer->fusion.pool_height, 1);
}

static size_t pool_width(const struct peer_layer *layer) {
    return size_max(layer->fusion.pool_width, 1);
}

static dnnl_data_type_t type_of(const struct peer_layer *layer, enum peer_buffer buffer) {
    if (!layer->bytes || buffer == PEER_BIAS || buffer == PEER_SLOPES) {
        return dnnl_f32;
    }
    return buffer == PEER_WEIGHTS ? dnnl_s8 : dnnl_u8;
}

/* Null on failure, which the call that gets it then reports. */
static dnnl_memory_desc_t describe(const struct peer_layer *layer, enum peer_buffer buffer,
                                   dnnl_format_tag_t layout) {
    const convoy_conv_shape *shape = &layer->shape;
    const size_t groups = shape->groups;
    const size_t sizes[PEER_BUFFER_COUNT][5] = {
        [PEER_INPUT] = {shape->batch, shape->channels, shape->height, shape->width},
        [PEER_WEIGHTS] = {groups, shape->out_channels / groups, shape->channels / groups,
                          shape->filter_height, shape->filter_width},
        [PEER_BIAS] = {shape->out_channels},
        [PEER_SLOPES] = {1, shape->out_channels, 1, 1},
        [PEER_OUTPUT] = {shape->batch, shape->out_channels, layer->out_height, layer->out_width},
        [PEER_POOLED] = {shape->batch, shape->out_channels, layer->out_height / pool_height(layer),
                         layer->out_width / pool_width(layer)},
    };
    dnnl_dims_t dims;
    int rank = 0;
    /* Weights with a group dimension, even of 1, would take oneDNN's paths for groups. */
    const size_t first = buffer == PEER_WEIGHTS && groups == 1;
    for (size_t i = first; i < COUNT_OF(sizes[0]) && sizes[buffer][i]; i++) {
        dims[rank++] = (dnnl_dim_t)sizes[buffer][i];
    }
    dnnl_memory_desc_t description = NULL;
    dnnl_memory_desc_create_with_tag(&description, rank, dims, type_of(layer, buffer), layout);
    return description;
}

static const char *append_activation(struct conv *conv, dnnl_post_ops_t steps) {
    static const dnnl_alg_kind_t kinds[] = {
        [CONVOY_ACTIVATION_SWISH] = dnnl_eltwise_swish,
        [CONVOY_ACTIVATION_HARD_SWISH] = dnnl_eltwise_hardswish,
        [CONVOY_ACTIVATION_SIGMOID] = dnnl_eltwise_logistic,
        [CONVOY_ACTIVATION_HARD_SIGMOID] = dnnl_eltwise_hardsigmoid,
        [CONVOY_ACTIVATION_GELU] = dnnl_eltwise_gelu_erf,
        [CONVOY_ACTIVATION_GELU_TANH] = dnnl_eltwise_gelu_tanh,
        [CONVOY_ACTIVATION_LEAKY_RELU] = dnnl_eltwise_relu,
        [CONVOY_ACTIVATION_MISH] = dnnl_eltwise_mish,
    };
    const convoy_conv_options *fusion = &conv->layer->fusion;
    const convoy_activation kind = fusion->activation;
    if (kind == CONVOY_ACTIVATION_PRELU) {
        const int per_channel = 1 << 1;
        conv->slopes_argument =
            DNNL_ARG_ATTR_MULTIPLE_POST_OP(dnnl_post_ops_len(steps)) | DNNL_ARG_WEIGHTS;
        TRY_DNNL(dnnl_post_ops_append_prelu(steps, per_channel));
    } else if (kind >= COUNT_OF(kinds)) {
        return "it lacks this activation";
    } else if (kind != CONVOY_ACTIVATION_NONE) {
        const float alpha = kind == CONVOY_ACTIVATION_SWISH ? 1 : fusion->activation_alpha;
        TRY_DNNL(dnnl_post_ops_append_eltwise(steps, kinds[kind], alpha, fusion->activation_beta));
    }
    return NULL;
}

/* A residual is added in place, to what the output holds. */
static const char *set_attributes(struct conv *conv, dnnl_post_ops_t steps,
                                  dnnl_primitive_attr_t attributes) {
    const convoy_conv_options *fusion = &conv->layer->fusion;
    if (fusion->residual) {
        TRY_DNNL(dnnl_post_ops_append_sum(steps, 1, 0, dnnl_data_type_undef));
    }
    if (fusion->clamp && fusion->clamp_min == 0 && isinf(fusion->clamp_max)) {
        TRY_DNNL(dnnl_post_ops_append_eltwise(steps, dnnl_eltwise_relu, 0, 0));
    } else if (fusion->clamp) {
        TRY_DNNL(dnnl_post_ops_append_eltwise(steps, dnnl_eltwise_clip, fusion->clamp_min,
                                              fusion->clamp_max));
    }
    TRY(append_activation(conv, steps));
    if (conv->layer->bytes) {
        const int per_channel = conv->layer->shape.groups > 1 ? 3 : 1;
        conv->slopes_argument = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS;
        TRY_DNNL(dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_WEIGHTS, per_channel));
    }
    TRY_DNNL(dnnl_primitive_attr_set_post_ops(attributes, steps));
    TRY_DNNL(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    return NULL;
}

static const char *plan_convolution(struct conv *conv, const struct setup *setup) {
    const convoy_conv_shape *shape = &conv->layer->shape;
    const dnnl_dims_t strides = {(dnnl_dim_t)shape->stride_y, (dnnl_dim_t)shape->stride_x};
    const dnnl_dims_t gaps = {(dnnl_dim_t)shape->dilation_y - 1, (dnnl_dim_t)shape->dilation_x - 1};
    const dnnl_dims_t before = {(dnnl_dim_t)shape->pad_top, (dnnl_dim_t)shape->pad_left};
    const dnnl_dims_t after = {(dnnl_dim_t)shape->pad_bottom, (dnnl_dim_t)shape->pad_right};
    dnnl_memory_desc_t wanted[PEER_BUFFER_COUNT] = {
        [PEER_INPUT] = describe(conv->layer, PEER_INPUT, setup->input_layout),
        [PEER_WEIGHTS] = describe(conv->layer, PEER_WEIGHTS, dnnl_format_tag_any),
        [PEER_BIAS] = describe(conv->layer, PEER_BIAS, dnnl_format_tag_any),
        [PEER_OUTPUT] = describe(conv->layer, PEER_OUTPUT, setup->output_layout),
    };
    dnnl_post_ops_t steps = NULL;
    dnnl_primitive_attr_t attributes = NULL;
    dnnl_post_ops_create(&steps);
    dnnl_primitive_attr_create(&attributes);
    const char *fault = set_attributes(conv, steps, attributes);
    if (!fault) {
        fault = checked(dnnl_convolution_forward_primitive_desc_create(
                            &conv->convolution.plan, engine, dnnl_forward_inference,
                            dnnl_convolution_direct, wanted[PEER_INPUT], wanted[PEER_WEIGHTS],
                            wanted[PEER_BIAS], wanted[PEER_OUTPUT], strides, gaps, before, after,
                            attributes),
                        "planning a convolution");
    }
    dnnl_primitive_attr_destroy(attributes);
    dnnl_post_ops_destroy(steps);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        dnnl_memory_desc_destroy(wanted[i]);
    }
    return fault;
}

static int argument_of(const struct conv *conv, enum peer_buffer buffer) {
    const int arguments[PEER_BUFFER_COUNT] = {
        [PEER_WEIGHTS] = DNNL_ARG_WEIGHTS, [PEER_SCRATCH] = DNNL_ARG_SCRATCHPAD,
        [PEER_INPUT] = DNNL_ARG_SRC,       [PEER_OUTPUT] = DNNL_ARG_DST,
        [PEER_BIAS] = DNNL_ARG_BIAS,       [PEER_SLOPES] = conv->slopes_argument};
    return arguments[buffer];
}

/* Of any buffer but the slopes. Null for a pool that is not there. */
static const_dnnl_memory_desc_t planned(const struct conv *conv, enum peer_buffer buffer) {
    const bool pooled = buffer == PEER_POOLED;
    const struct step *step = pooled ? &conv->pool : &conv->convolution;
    const int argument = pooled ? DNNL_ARG_DST : argument_of(conv, buffer);
    return step->plan ? dnnl_primitive_desc_query_md(step->plan, dnnl_query_exec_arg_md, argument)
                      : NULL;
}

static const char *plan_pool(struct conv *conv) {
    const struct peer_layer *layer = conv->layer;
    const dnnl_dims_t window = {(dnnl_dim_t)pool_height(layer), (dnnl_dim_t)pool_width(layer)};
    const dnnl_dims_t none = {0};
    dnnl_memory_desc_t pooled = describe(layer, PEER_POOLED, dnnl_format_tag_any);
    const dnnl_status_t status = dnnl_pooling_forward_primitive_desc_create(
        &conv->pool.plan, engine, dnnl_forward_inference, dnnl_pooling_max,
        planned(conv, PEER_OUTPUT), pooled, window, window, none, none, none, NULL);
    dnnl_memory_desc_destroy(pooled);
    return checked(status, "planning a pool");
}

static const char *convert_constants(struct conv *conv) {
    const convoy_conv_shape *shape = &conv->layer->shape;
    const struct peer_bytes *bytes = conv->layer->bytes;
    const size_t count = shape->out_channels * (shape->channels / shape->groups) *
                         shape->filter_height * shape->filter_width;
    conv->weight_bytes = malloc(count);
    conv->scaled_bias = calloc(shape->out_channels, sizeof(float));
    if (!conv->weight_bytes || !conv->scaled_bias) {
        return "out of memory";
    }
    for (size_t i = 0; i < count; i++) {
        conv->weight_bytes[i] = (int8_t)bytes->weights[i];
    }
    for (size_t i = 0; i < shape->out_channels; i++) {
        conv->scaled_bias[i] = (float)bytes->bias[i] * bytes->scales[i];
    }
    return NULL;
}

static const char *plan(const struct peer_layer *layer, size_t setup, struct peer_plan *result) {
    struct conv *conv = result->conv = calloc(1, sizeof *conv);
    if (!conv) {
        return "out of memory";
    }
    conv->layer = layer;
    TRY(layer->bytes ? convert_constants(conv) : NULL);
    TRY(plan_convolution(conv, &setups[setup]));
    TRY(pool_height(layer) * pool_width(layer) > 1 ? plan_pool(conv) : NULL);
    const char *name = "";
    dnnl_primitive_desc_query(conv->convolution.plan, dnnl_query_impl_info_str, 0, (void *)&name);
    if (setup > 0 && strncmp(name, "ref", 3) == 0) {
        return "it has only its reference loops, which take seconds and never win";
    }
    for (enum peer_buffer i = 0; i < PEER_SLOPES; i++) {
        result->bytes[i] = dnnl_memory_desc_get_size(planned(conv, i));
    }
    result->bytes[PEER_SLOPES] =
        conv->slopes_argument ? layer->shape.out_channels * sizeof(float) : 0;
    const dnnl_version_t *version = dnnl_version();
    snprintf(result->detail, sizeof result->detail, "oneDNN %d.%d.%d, %s %s", version->major,
             version->minor, version->patch, name, setups[setup].name);
    return NULL;
}

static const char *execute(const struct step *step) {
    TRY_DNNL(
        dnnl_primitive_execute(step->primitive, stream, step->argument_count, step->arguments));
    TRY_DNNL(dnnl_stream_wait(stream));
    return NULL;
}

static void destroy_step(const struct step *step) {
    dnnl_primitive_destroy(step->primitive);
    dnnl_primitive_desc_destroy(step->plan);
}

/* Reorders `values`, in a plain layout, into a buffer or out of it. After a failed call each later
 * one fails too, so only the last is checked. */
static const char *reorder(const struct conv *conv, enum peer_buffer buffer,
                           dnnl_format_tag_t layout, const void *values, bool inwards) {
    dnnl_memory_desc_t plain = describe(conv->layer, buffer, layout);
    dnnl_memory_t ours = NULL, theirs = conv->memories[buffer];
    dnnl_memory_create(&ours, plain, engine, (void *)values);
    struct step step = {.arguments = {{DNNL_ARG_FROM, inwards ? ours : theirs},
                                      {DNNL_ARG_TO, inwards ? theirs : ours}},
                        .argument_count = 2};
    dnnl_reorder_primitive_desc_create(&step.plan, inwards ? plain : planned(conv, buffer), engine,
                                       inwards ? planned(conv, buffer) : plain, engine, NULL);
    dnnl_primitive_create(&step.primitive, step.plan);
    const char *fault = execute(&step);
    destroy_step(&step);
    dnnl_memory_destroy(ours);
    dnnl_memory_desc_destroy(plain);
    return fault;
}

static const char *wrap(struct conv *conv, enum peer_buffer buffer, void *data) {
    dnnl_memory_desc_t slopes = describe(conv->layer, PEER_SLOPES, dnnl_nchw);
    const dnnl_status_t status =
        dnnl_memory_create(&conv->memories[buffer],
                           buffer == PEER_SLOPES ? slopes : planned(conv, buffer), engine, data);
    dnnl_memory_desc_destroy(slopes);
    return checked(status, "binding a buffer");
}

static const char *pack(void *context) {
    const struct conv *conv = context;
    const struct peer_layer *layer = conv->layer;
    return reorder(conv, PEER_WEIGHTS, layer->shape.groups > 1 ? dnnl_goihw : dnnl_oihw,
                   layer->bytes ? (const void *)conv->weight_bytes : layer->weights, true);
}

static const char *bind(void *context, void *const buffers[PEER_BUFFER_COUNT]) {
    struct conv *conv = context;
    const struct peer_layer *layer = conv->layer;
    struct step *first = &conv->convolution, *pool = &conv->pool;
    TRY_DNNL(dnnl_primitive_create(&first->primitive, first->plan));
    for (enum peer_buffer i = 0; i < PEER_BUFFER_COUNT; i++) {
        if (argument_of(conv, i)) {
            TRY(wrap(conv, i, buffers[i]));
            first->arguments[first->argument_count++] =
                (dnnl_exec_arg_t){argument_of(conv, i), conv->memories[i]};
        }
    }
    if (pool->plan) {
        TRY_DNNL(dnnl_primitive_create(&pool->primitive, pool->plan));
        TRY(wrap(conv, PEER_POOLED, buffers[PEER_POOLED]));
        pool->arguments[0] = (dnnl_exec_arg_t){DNNL_ARG_SRC, conv->memories[PEER_OUTPUT]};
        pool->arguments[1] = (dnnl_exec_arg_t){DNNL_ARG_DST, conv->memories[PEER_POOLED]};
        pool->argument_count = 2;
    }
    if (conv->slopes_argument) {
        memcpy(buffers[PEER_SLOPES],
               layer->bytes ? layer->bytes->scales : layer->fusion.activation_slopes,
               layer->shape.out_channels * sizeof(float));
    }
    TRY(layer->residual ? reorder(conv, PEER_OUTPUT, dnnl_nhwc, layer->residual, true) : NULL);
    TRY(reorder(conv, PEER_INPUT, dnnl_nhwc,
                layer->bytes ? (const void *)layer->bytes->input : layer->input, true));
    TRY(reorder(conv, PEER_BIAS, dnnl_x, layer->bytes ? conv->scaled_bias : layer->bias, true));
    return pack(conv); /* generates the reorder's code, which is no part of the packing time */
}

static const char *run(void *context) {
    const struct conv *conv = context;
    TRY(execute(&conv->convolution));
    return conv->pool.plan ? execute(&conv->pool) : NULL;
}

static const char *read_output(void *context, void *output) {
    const struct conv *conv = context;
    return reorder(conv, conv->pool.plan ? PEER_POOLED : PEER_OUTPUT, dnnl_nhwc, output, false);
}

static void destroy(void *context) {
    struct conv *conv = context;
    if (conv) {
        for (size_t i = 0; i < PEER_BUFFER_COUNT; i++) {
            dnnl_memory_destroy(conv->memories[i]);
        }
        destroy_step(&conv->convolution);
        destroy_step(&conv->pool);
        free(conv->weight_bytes);
        free(conv->scaled_bias);
        free(conv);
    }
}

CONVOY_API const struct study_peer convoy_study_peer = {.interface = PEER_INTERFACE,
                                                        .name = "onednn",
                                                        .first_setup_name = "onednn_any",
                                                        .setup_count = COUNT_OF(setups),
                                                        .start = start,
                                                        .plan = plan,
                                                        .destroy = destroy,
                                                        .bind = bind,
                                                        .pack = pack,
                                                        .run = run,
                                                        .read_output = read_output};
