#include "cli/info/summary.h"
#include "core/size.h"
#include "frame/tensor.h"

static json_t *count_json(uint64_t count) {
    return json_integer((json_int_t)size_min(count, INT64_MAX));
}

/* An open dimension is its name, or null. */
static json_t *declared_shape_json(const convoy_declared_tensor *tensor) {
    json_t *shape = tensor->has_shape ? json_array() : json_null();
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        json_array_append_new(shape, tensor->dims[axis] >= 0 ? json_integer(tensor->dims[axis])
                                                             : json_text(tensor->symbols[axis]));
    }
    return shape;
}

static json_t *quantization_json(const convoy_tensor_quantization *quantization) {
    return quantization
               ? json_pack("{ss sf si}", "type", tensor_type_name(quantization->type), "scale",
                           (double)quantization->scale, "zero_point", (int)quantization->zero_point)
               : json_null();
}

/* `shape` leaves open what the user has not fixed, though the costs take an open batch as 1. */
static json_t *ports_json(const struct summary *summary, size_t first, size_t count) {
    const bool fixed = summary->shapes_given || json_array_size(summary->open_dimensions) == 0;
    json_t *ports = json_array();
    for (size_t i = first; i < first + count; i++) {
        const struct port port = port_at(summary, i);
        const convoy_tensor *planned = port.planned;
        json_array_append_new(
            ports,
            json_pack("{so ss so so so}", "name", json_text(port.declared->name), "type",
                      planned ? tensor_type_name(planned->type) : port.declared->type_name, "shape",
                      planned && fixed ? shape_json(planned) : declared_shape_json(port.declared),
                      "planned_shape", planned ? shape_json(planned) : json_null(), "quantization",
                      quantization_json(port.quantization)));
    }
    return ports;
}

static json_t *operators_json(const convoy_outline *outline) {
    json_t *operators = json_array();
    for (size_t i = 0; i < outline->operator_count; i++) {
        const struct operator_count *row = &outline->operators[i];
        json_array_append_new(operators, json_pack("{so so}", "name", json_text(row->name), "count",
                                                   count_json(row->count)));
    }
    return operators;
}

static json_t *cause_json(const struct cause *cause) {
    json_t *operators = json_array();
    for (size_t i = 0; i < cause->operator_count; i++) {
        json_array_append_new(operators, json_text(cause->operators[i]));
    }
    return json_pack("{so so ss so so}", "reason", json_text(cause->reason), "count",
                     count_json(cause->count), "part", cause->part, "example",
                     json_text(cause->example), "operators", operators);
}

static json_t *unsupported_json(const struct summary *summary) {
    json_t *causes = json_array();
    for (size_t i = 0; i < summary->refusals.cause_count; i++) {
        json_array_append_new(causes, cause_json(summary->refusals.causes[i]));
    }
    if (summary->verdict == MODEL_REFUSED && summary->refusals.cause_count == 0) {
        const struct cause whole = {.part = "model", .reason = summary->obstacle, .count = 1};
        json_array_append_new(causes, cause_json(&whole));
    }
    return causes;
}

json_t *summary_json(const struct summary *summary) {
    const convoy_outline *outline = summary->outline;
    const convoy_model *model = summary->model;
    const bool decided = model || summary->verdict == MODEL_REFUSED;
    return json_pack(
        "{so so so sO sI so so so so so so so so}", "model", json_text(summary->path), "inputs",
        ports_json(summary, 0, outline->input_count), "outputs",
        ports_json(summary, outline->input_count, outline->output_count), "open_dimensions",
        summary->open_dimensions, "opset", (json_int_t)outline->opset, "operators",
        operators_json(outline), "weights", count_json(outline->weights), "weight_bytes",
        count_json(outline->weight_bytes), "flops",
        model ? count_json(summary->flops) : json_null(), "scratch_bytes",
        model ? count_json(convoy_model_scratch_bytes(model)) : json_null(), "runs",
        decided ? json_boolean(model) : json_null(), "needs",
        json_text(decided ? NULL : summary->obstacle), "unsupported", unsupported_json(summary));
}
