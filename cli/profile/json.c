#include "frame/json.h"
#include "cli/profile/profile.h"

static void set_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void set_number(json_t *object, const char *key, double number) {
    json_object_set_new(object, key, json_number(number));
}

static void set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, json_text(text));
}

static void set_time(json_t *object, const convoy_statistics *time) {
    set_number(object, "median_us", time->median_us);
    set_number(object, "mean_us", time->mean_us);
    set_number(object, "stddev_us", time->stddev_us);
    set_number(object, "min_us", time->min_us);
    set_number(object, "max_us", time->max_us);
}

static json_t *describe_layer(const struct profile *profile, const convoy_layer_profile *row) {
    const struct layer_rates rates = rates_of(profile, row);
    json_t *layer = json_object();
    set_text(layer, "name", row->layer->name);
    set_text(layer, "operators", row->layer->operators);
    set_text(layer, "kernel", row->layer->kernel);
    set_text(layer, "type", type_of(row->layer));
    char text[LAYER_TEXT_BYTES];
    set_text(layer, "shape", shape_of(row->layer, text));
    set_time(layer, &row->time);
    set_number(layer, "share", rates.share);
    set_count(layer, "flops", row->layer->flops);
    set_count(layer, "executed", row->executed);
    set_count(layer, "bytes", row->layer->bytes);
    set_number(layer, "flops_per_byte", rates.flops_per_byte);
    set_number(layer, "gflops", rates.gflops);
    set_number(layer, "executed_gflops", rates.executed_gflops);
    set_number(layer, "fma_share", rates.fma_share);
    set_number(layer, "bandwidth_share", rates.bandwidth_share);
    set_text(layer, "memory_level", rates.level->name);
    return layer;
}

static json_t *describe_bandwidth(const struct profile *profile) {
    json_t *bandwidth = json_object();
    for (size_t i = 0; i < MEMORY_LEVELS; i++) {
        set_number(bandwidth, profile->levels[i].name, profile->levels[i].gigabytes_per_second);
    }
    return bandwidth;
}

convoy_status print_profile_json(const struct profile *profile) {
    json_t *layers = json_array();
    for (size_t i = 0; i < profile->times->layer_count; i++) {
        json_array_append_new(layers, describe_layer(profile, &profile->times->layers[i]));
    }
    json_t *document = describe_runner(profile->runner);
    set_text(document, "clock", convoy_clock_kind_name(profile->clock->kind));
    set_count(document, "iterations", profile->times->whole.count);
    set_time(document, &profile->times->whole);
    set_number(document, "layer_sum_us", profile->layer_sum_us);
    set_count(document, "working_bytes", convoy_model_scratch_bytes(profile->runner->model));
    set_number(document, "peak_gflops", profile->peak_gflops);
    json_object_set_new(document, "gigabytes_per_second", describe_bandwidth(profile));
    json_object_set_new(document, "layers", layers);
    return print_json(document);
}
