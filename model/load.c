/* Making models: from a file or a blueprint to a graph, through the passes, to a plan. */
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "dispatch/dispatcher.h"
#include "model/blueprint.h"
#include "model/model.h"
#include "model/passes/passes.h"
#include "model/plan/planner.h"

static convoy_status describe(struct heap *heap, const struct value *value, convoy_tensor *tensor) {
    *tensor = (convoy_tensor){
        .name = convoy_heap_copy_text(heap, value->name),
        .type = outside_type(value),
        .rank = value->shape.rank,
        .dims = convoy_heap_copy(heap, value->shape.dims, value->shape.rank * sizeof(size_t)),
    };
    return tensor->name && tensor->dims ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static convoy_status describe_interface(const struct graph *graph, convoy_model *model) {
    struct heap *heap = &model->plan.heap;
    model->input_count = graph->input_count;
    model->output_count = graph->output_count;
    const size_t ports = graph->input_count + graph->output_count;
    model->inputs = convoy_heap_allocate(heap, ports, sizeof(convoy_tensor));
    model->quantizations =
        convoy_heap_copy(heap, graph->quantizations, ports * sizeof *graph->quantizations);
    if (!model->inputs || !model->quantizations) {
        return CONVOY_OUT_OF_MEMORY;
    }
    model->outputs = model->inputs + graph->input_count;
    for (size_t i = 0; i < graph->input_count; i++) {
        const struct value *value = graph->inputs[i].value;
        TRY(describe(heap, value, &model->inputs[i]));
        if (value->data && value_bytes(value)) {
            model->inputs[i].data = convoy_heap_copy(heap, graph->inputs[i].given->data,
                                                     convoy_tensor_bytes(&model->inputs[i]));
            TRY(model->inputs[i].data ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
        }
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        TRY(describe(heap, graph->outputs[i], &model->outputs[i]));
    }
    return CONVOY_OK;
}

static convoy_status check_forced_names(struct heap *heap, const struct model_plan *plan,
                                        const convoy_dispatcher *dispatcher) {
    const char **names = convoy_heap_allocate(heap, plan->step_count, sizeof *names);
    if (!names) {
        return CONVOY_OUT_OF_MEMORY;
    }
    size_t count = 0;
    for (size_t i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].layer.conv && plan->steps[i].layer.part == 0) {
            names[count++] = plan->steps[i].layer.name;
        }
    }
    return convoy_dispatcher_check_names(dispatcher, names, count);
}

static convoy_status plan(struct graph *graph, convoy_model *model) {
    TRY(convoy_run_passes(graph));
    if (graph->reshapable && !model->blueprint) {
        TRY(convoy_blueprint_create(graph, &model->blueprint));
    }
    TRY(convoy_plan_graph(graph, graph->options->dispatcher, &model->plan));
    model->isa = graph->options->dispatcher->isa;
    return describe_interface(graph, model);
}

convoy_status convoy_read_graph(struct graph *graph, const ConvoyOnnx__Model **model) {
    struct files *files = &graph->files;
    if (files->path) {
        TRY(convoy_read_model_file(&graph->heap, files));
    }
    TRY(convoy_unpack_model(&graph->heap, files->model.data, files->model.size, model));
    return convoy_graph_build(graph, *model);
}

static convoy_status build(struct graph *graph, convoy_model *model) {
    const ConvoyOnnx__Model *proto = NULL;
    TRY(convoy_read_graph(graph, &proto));
    TRY(plan(graph, model));
    return check_forced_names(&graph->heap, &model->plan, graph->options->dispatcher);
}

static convoy_status load(const char *path, const void *bytes, size_t size,
                          const convoy_model_options *given, struct refusals *refusals,
                          convoy_model **result) {
    convoy_model_options options;
    TRY(READ_OPTIONS(convoy_model_options, given, &options));
    convoy_dispatcher *own_dispatcher = NULL;
    if (!options.dispatcher) {
        TRY(convoy_dispatcher_create(NULL, &own_dispatcher));
        options.dispatcher = own_dispatcher;
    }
    struct graph graph = {.files = {.path = path, .model = {bytes, size, false}},
                          .options = &options,
                          .refusals = refusals};
    convoy_model *model = convoy_allocate(1, sizeof *model);
    const convoy_status status = model ? build(&graph, model) : FAIL_OUT_OF_MEMORY();
    convoy_unmap_files(&graph.files);
    convoy_heap_release(&graph.heap);
    convoy_dispatcher_destroy(own_dispatcher);
    if (status != CONVOY_OK) {
        convoy_model_destroy(model);
        return path ? FAIL(status, "%s: %s", path, convoy_last_error()) : status;
    }
    *result = model;
    return CONVOY_OK;
}

static convoy_status begin(const void *source, const char *source_name, convoy_model **model) {
    if (!model) {
        return FAIL(CONVOY_INVALID, "model is null");
    }
    *model = NULL;
    return source ? CONVOY_OK : FAIL(CONVOY_INVALID, "%s is null", source_name);
}

convoy_status convoy_model_load(const char *path, const convoy_model_options *options,
                                convoy_model **model) {
    return convoy_model_load_or_refuse(path, options, NULL, model);
}

convoy_status convoy_model_load_or_refuse(const char *path, const convoy_model_options *options,
                                          struct refusals *refusals, convoy_model **model) {
    TRY(begin(path, "path", model));
    return load(path, NULL, 0, options, refusals, model);
}

convoy_status convoy_model_load_memory(const void *bytes, size_t size,
                                       const convoy_model_options *options, convoy_model **model) {
    TRY(begin(size ? bytes : "", "bytes", model));
    return load(NULL, bytes, size, options, NULL, model);
}

static bool has_shape_of(const convoy_tensor *given, const convoy_tensor *input) {
    return given->rank == input->rank &&
           (!given->rank ||
            (given->dims && memcmp(given->dims, input->dims, given->rank * sizeof(size_t)) == 0));
}

static struct shape_text dims_text(const convoy_tensor *tensor) {
    struct shape shape = {.rank = tensor->rank};
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = tensor->dims[axis];
    }
    return convoy_shape_text(&shape);
}

static convoy_status refuse_shape(const convoy_tensor *input, const convoy_tensor *given) {
    TRY(convoy_check_rank(given->rank));
    if (given->rank && !given->dims) {
        return FAIL(CONVOY_INVALID, "input \"%s\": its dims are null", input->name);
    }
    return FAIL(CONVOY_INVALID,
                "input \"%s\": the model has no open dimensions, and takes the shape %s, not %s",
                input->name, dims_text(input).text, dims_text(given).text);
}

/* For a model without open dimensions. A tensor without a name may stand for any input. */
static convoy_status check_unchanged(const convoy_model *model, const convoy_tensor *given) {
    const char *name = text_of(given->name);
    for (size_t i = 0; i < model->input_count; i++) {
        const convoy_tensor *input = &model->inputs[i];
        if ((!*name || strcmp(name, input->name) == 0) && has_shape_of(given, input)) {
            return CONVOY_OK;
        }
    }
    for (size_t i = 0; i < model->input_count; i++) {
        const convoy_tensor *input = &model->inputs[i];
        if (*name ? strcmp(name, input->name) == 0 : model->input_count == 1) {
            return refuse_shape(input, given);
        }
    }
    return FAIL(CONVOY_INVALID,
                "the model has no open dimensions, and no input%s%s%s of the given shape",
                *name ? " \"" : "", name, *name ? "\"" : "");
}

static convoy_status rebuild(struct graph *graph, struct blueprint *blueprint,
                             convoy_model *model) {
    model->blueprint = convoy_blueprint_retain(blueprint);
    TRY(convoy_blueprint_build(blueprint, graph));
    return plan(graph, model);
}

convoy_status convoy_model_reshape(const convoy_model *model, const convoy_tensor *inputs,
                                   size_t input_count, convoy_model **reshaped) {
    if (!reshaped) {
        return FAIL(CONVOY_INVALID, "reshaped is null");
    }
    TRY(begin(model, "model", reshaped));
    TRY(begin(input_count ? (const void *)inputs : "", "inputs", reshaped));
    if (!model->blueprint) {
        for (size_t i = 0; i < input_count; i++) {
            TRY(check_unchanged(model, &inputs[i]));
        }
        *reshaped = (convoy_model *)model;
        atomic_fetch_add_explicit(&(*reshaped)->extra_owners, 1, memory_order_relaxed);
        return CONVOY_OK;
    }
    convoy_dispatcher dispatcher = convoy_blueprint_dispatcher(model->blueprint);
    const convoy_model_options options = {.size = sizeof options,
                                          .dispatcher = &dispatcher,
                                          .inputs = inputs,
                                          .input_count = input_count};
    struct graph graph = {.options = &options};
    convoy_model *created = convoy_allocate(1, sizeof *created);
    const convoy_status status =
        created ? rebuild(&graph, model->blueprint, created) : FAIL_OUT_OF_MEMORY();
    convoy_heap_release(&graph.heap);
    if (status != CONVOY_OK) {
        convoy_model_destroy(created);
        return status;
    }
    *reshaped = created;
    return CONVOY_OK;
}

void convoy_model_destroy(convoy_model *model) {
    if (model && atomic_fetch_sub_explicit(&model->extra_owners, 1, memory_order_acq_rel) == 0) {
        convoy_plan_release(&model->plan);
        convoy_blueprint_release(model->blueprint);
        convoy_release(model);
    }
}
