/* The declarations of release 0.1.0's public headers, which every later release must honour.
 * Never edit them. They keep their include guards, so today's headers cannot mix with them. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef CONVOY_STATUS_H
#define CONVOY_STATUS_H
#define CONVOY_API __attribute__((visibility("default")))
typedef enum convoy_status {
    CONVOY_OK = 0,
    CONVOY_INVALID = 1,
    CONVOY_UNSUPPORTED = 2,
    CONVOY_OUT_OF_MEMORY = 3,
    CONVOY_IO_ERROR = 4
} convoy_status;
CONVOY_API const char *convoy_last_error(void);
#endif

#ifndef CONVOY_ALLOCATOR_H
#define CONVOY_ALLOCATOR_H
typedef struct convoy_allocator {
    size_t size;
    void *(*allocate)(void *context, size_t bytes, size_t alignment);
    void (*release)(void *context, void *memory);
    void *context;
} convoy_allocator;
CONVOY_API convoy_status convoy_set_allocator(const convoy_allocator *allocator);
#endif

#ifndef CONVOY_DISPATCHER_H
#define CONVOY_DISPATCHER_H
typedef struct convoy_dispatcher convoy_dispatcher;
typedef enum convoy_measure_mode {
    CONVOY_MEASURE_NEVER = 0,
    CONVOY_MEASURE_UNKNOWN = 1,
    CONVOY_MEASURE_ALWAYS = 2
} convoy_measure_mode;
typedef enum convoy_log_level {
    CONVOY_LOG_WARNING = 0,
    CONVOY_LOG_DETAIL = 1
} convoy_log_level;
typedef void convoy_log_fn(void *context, convoy_log_level level, const char *message);
#define CONVOY_THREADS_AUTO ((size_t)-1)
typedef struct convoy_dispatcher_options {
    size_t size;
    const char *kernel;
    const char *isa;
    size_t threads;
    const char *tuning_file;
    convoy_measure_mode measure;
    bool verbose;
    bool strict;
    convoy_log_fn *log;
    void *log_context;
    const char *default_tuning_file;
} convoy_dispatcher_options;
CONVOY_API convoy_status convoy_dispatcher_create(const convoy_dispatcher_options *options,
                                                  convoy_dispatcher **dispatcher);
CONVOY_API void convoy_dispatcher_destroy(convoy_dispatcher *dispatcher);
CONVOY_API const char *convoy_dispatcher_isa(const convoy_dispatcher *dispatcher);
CONVOY_API size_t convoy_dispatcher_threads(const convoy_dispatcher *dispatcher);
#endif

#ifndef CONVOY_CONV_H
#define CONVOY_CONV_H
typedef struct convoy_conv_shape {
    size_t batch, channels, height, width;
    size_t out_channels, filter_height, filter_width;
    size_t stride_y, stride_x;
    size_t pad_top, pad_left, pad_bottom, pad_right;
    size_t dilation_y, dilation_x;
    size_t groups;
} convoy_conv_shape;
#define CONVOY_SHAPE_TEXT_BYTES 384
CONVOY_API convoy_status convoy_conv_shape_parse(const char *text, convoy_conv_shape *shape);
CONVOY_API char *convoy_conv_shape_format(const convoy_conv_shape *shape,
                                          char text[CONVOY_SHAPE_TEXT_BYTES]);
typedef enum convoy_layout {
    CONVOY_NHWC = 0,
    CONVOY_NCHW = 1
} convoy_layout;
typedef struct convoy_conv_options {
    size_t size;
    convoy_dispatcher *dispatcher;
    const char *name;
    const char *kernel;
    convoy_layout input_layout, output_layout;
    bool residual;
    bool clamp;
    float clamp_min, clamp_max;
    size_t pool_height, pool_width;
} convoy_conv_options;
typedef struct convoy_conv convoy_conv;
CONVOY_API convoy_status convoy_conv_create(const convoy_conv_shape *shape, const float *weights,
                                            const float *bias, const convoy_conv_options *options,
                                            convoy_conv **conv);
CONVOY_API void convoy_conv_destroy(convoy_conv *conv);
CONVOY_API convoy_status convoy_conv_run(const convoy_conv *conv, const float *input, float *output,
                                         void *scratch);
CONVOY_API convoy_status convoy_conv_run_residual(const convoy_conv *conv, const float *input,
                                                  const float *residual, float *output,
                                                  void *scratch);
CONVOY_API size_t convoy_conv_scratch_bytes(const convoy_conv *conv);
CONVOY_API size_t convoy_conv_output_height(const convoy_conv *conv);
CONVOY_API size_t convoy_conv_output_width(const convoy_conv *conv);
CONVOY_API const char *convoy_conv_kernel(const convoy_conv *conv);
#endif

#ifndef CONVOY_KERNEL_H
#define CONVOY_KERNEL_H
typedef struct convoy_kernel_problem {
    convoy_conv_shape shape;
    size_t out_height, out_width;
} convoy_kernel_problem;
typedef struct convoy_kernel {
    size_t size;
    const char *name;
    const char *isa;
    double error_bound;
    const char *(*refuses)(const convoy_kernel_problem *problem);
    size_t (*packed_bytes)(const convoy_kernel_problem *problem);
    size_t (*scratch_bytes)(const convoy_kernel_problem *problem);
    void (*pack)(const convoy_kernel_problem *problem, const float *weights, const float *bias,
                 void *packed);
    void (*run)(const convoy_kernel_problem *problem, const void *packed, const float *input,
                float *output, void *scratch);
} convoy_kernel;
CONVOY_API convoy_status convoy_kernel_register(const convoy_kernel *kernel);
CONVOY_API convoy_status convoy_plugin_load(const char *path);
#define CONVOY_PLUGIN(...) const convoy_kernel *const convoy_plugin_kernels[] = {__VA_ARGS__, NULL}
CONVOY_API extern const convoy_kernel *const convoy_plugin_kernels[];
#endif

#ifndef CONVOY_MEASURE_H
#define CONVOY_MEASURE_H
typedef enum convoy_clock_kind {
    CONVOY_CLOCK_SYSTEM = 0,
    CONVOY_CLOCK_DEVICE = 1
} convoy_clock_kind;
typedef uint64_t convoy_tick;
typedef struct convoy_clock {
    size_t size;
    const char *name;
    convoy_clock_kind kind;
    double shortest_sample_us;
    void *context;
    convoy_status (*record)(void *context, convoy_tick *tick);
    convoy_status (*elapsed)(void *context, convoy_tick from, convoy_tick to, double *us);
    void (*release)(void *context, convoy_tick tick);
} convoy_clock;
CONVOY_API const char *convoy_clock_kind_name(convoy_clock_kind kind);
CONVOY_API const convoy_clock *convoy_clock_system(void);
CONVOY_API convoy_status convoy_clock_cpu(const convoy_clock **clock);
CONVOY_API convoy_status convoy_clock_cuda_create(void *stream, convoy_clock **clock);
CONVOY_API void convoy_clock_cuda_destroy(convoy_clock *clock);
typedef convoy_status convoy_work_fn(void *context);
#define CONVOY_NO_WARMUP ((size_t)-1)
typedef struct convoy_timing_options {
    size_t size;
    const convoy_clock *clock;
    size_t warmup;
    size_t iterations;
    size_t batch;
    double limit_us;
    convoy_work_fn *synchronize;
} convoy_timing_options;
typedef struct convoy_statistics {
    double mean_us;
    double stddev_us;
    double median_us, min_us, max_us;
    size_t count;
} convoy_statistics;
typedef struct convoy_timing {
    convoy_statistics per_call;
    size_t batch;
    convoy_clock_kind clock;
    uint64_t reserved[8];
} convoy_timing;
CONVOY_API convoy_status convoy_time(convoy_work_fn *work, void *context,
                                     const convoy_timing_options *options, convoy_timing *timing);
CONVOY_API convoy_statistics convoy_summarize(double *samples_us, size_t count);
typedef struct convoy_span {
    const convoy_clock *clock;
    convoy_tick ticks[2];
    size_t recorded;
} convoy_span;
typedef struct convoy_span_times {
    double start_us, end_us;
    double duration_us;
    convoy_clock_kind clock;
    uint64_t reserved[2];
} convoy_span_times;
CONVOY_API convoy_status convoy_span_begin(const convoy_clock *clock, convoy_span *span);
CONVOY_API convoy_status convoy_span_end(convoy_span *span);
CONVOY_API convoy_status convoy_span_resolve(const convoy_span *span, const convoy_span *epoch,
                                             convoy_span_times *times);
CONVOY_API void convoy_span_release(convoy_span *span);
typedef struct convoy_count_scope {
    uint64_t operations;
    struct convoy_count_scope *parent, *outer;
} convoy_count_scope;
CONVOY_API void convoy_count_begin(convoy_count_scope *scope);
CONVOY_API void convoy_count_begin_for(convoy_count_scope *scope, convoy_count_scope *parent);
CONVOY_API convoy_status convoy_count_end(convoy_count_scope *scope);
CONVOY_API convoy_count_scope *convoy_count_current(void);
CONVOY_API void convoy_count_add(uint64_t operations);
#endif

#ifndef CONVOY_MODEL_H
#define CONVOY_MODEL_H
typedef enum convoy_type {
    CONVOY_FLOAT32 = 1,
    CONVOY_INT32 = 6,
    CONVOY_INT64 = 7
} convoy_type;
typedef struct convoy_tensor {
    const char *name;
    convoy_type type;
    size_t rank;
    const size_t *dims;
    const void *data;
} convoy_tensor;
typedef struct convoy_model_options {
    size_t size;
    convoy_dispatcher *dispatcher;
    const convoy_tensor *inputs;
    size_t input_count;
} convoy_model_options;
typedef struct convoy_model convoy_model;
CONVOY_API convoy_status convoy_model_load(const char *path, const convoy_model_options *options,
                                           convoy_model **model);
CONVOY_API convoy_status convoy_model_load_memory(const void *bytes, size_t size,
                                                  const convoy_model_options *options,
                                                  convoy_model **model);
CONVOY_API void convoy_model_destroy(convoy_model *model);
CONVOY_API convoy_status convoy_model_run(const convoy_model *model, const void *const *inputs,
                                          void *const *outputs, void *scratch);
CONVOY_API size_t convoy_model_scratch_bytes(const convoy_model *model);
CONVOY_API size_t convoy_model_input_count(const convoy_model *model);
CONVOY_API size_t convoy_model_output_count(const convoy_model *model);
CONVOY_API const convoy_tensor *convoy_model_input(const convoy_model *model, size_t index);
CONVOY_API const convoy_tensor *convoy_model_output(const convoy_model *model, size_t index);
typedef struct convoy_layer {
    const char *name;
    const char *operators;
    const char *kernel;
    const convoy_conv *conv;
    uint64_t flops;
    uint64_t bytes;
} convoy_layer;
CONVOY_API size_t convoy_model_layer_count(const convoy_model *model);
CONVOY_API const convoy_layer *convoy_model_layer(const convoy_model *model, size_t index);
CONVOY_API convoy_status convoy_model_run_layer(const convoy_model *model, size_t index,
                                                const void *const *inputs, void *const *outputs,
                                                void *scratch);
#endif
