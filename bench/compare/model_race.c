#include "bench/compare/model_race.h"

#include "bench/compare/agreement.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "core/types.h"
#include "frame/dispatcher.h"
#include "frame/files.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/tensor.h"
#include "measure/clock.h"
#include "model/read/tensor_proto.h"
#include "study/ratio.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CONVOY = MAX_PEERS, /* the contestant after the peers */
    MAX_TENSORS = 64    /* of a model's inputs, and of its outputs */
};

struct comparison {
    struct race_rules rules;
    struct table table;
    convoy_dispatcher *tuner;
    const struct peer *peers;
    size_t peer_count;
};

struct peer_session {
    const struct peer *peer;
    void *session;
};

struct model_race {
    char path[PATH_MAX];
    convoy_tensor *examples[MAX_TENSORS];
    size_t example_count;
    struct runner runner;
    void *peer_outputs[MAX_TENSORS];
    struct peer_session sessions[MAX_PEERS];
    struct contestant contestants[CONVOY + 1];
    struct race timing;
};

/* With denormals flushed to zero, which convoy arranges for itself. */
static convoy_status run_peer(void *context) {
    const struct peer_session *self = context;
    const float_mode caller = flush_denormals();
    const convoy_status status = self->peer->run(self->session);
    restore_float_mode(caller);
    return status;
}

static convoy_status read_examples(struct model_race *race, const char *folder) {
    for (; race->example_count < MAX_TENSORS; race->example_count++) {
        char path[PATH_MAX];
        struct bytes bytes;
        TRY(format_path(path, "%s/test_data_set_0/input_%zu.pb", folder, race->example_count));
        if (access(path, F_OK) != 0) {
            break;
        }
        TRY(read_file(path, INT32_MAX, &bytes));
        const convoy_status status =
            convoy_tensor_proto_read(bytes.data, bytes.size, &race->examples[race->example_count]);
        release_bytes(&bytes);
        TRY(status);
    }
    return CONVOY_OK;
}

/* A folder's test data gives the inputs' shapes, and the values of integers. Floats are random. */
static convoy_status load_model(struct model_race *race, const char *given,
                                convoy_dispatcher *tuner) {
    struct stat info;
    const bool is_folder = stat(given, &info) == 0 && S_ISDIR(info.st_mode);
    TRY(format_path(race->path, "%s%s", given, is_folder ? "/model.onnx" : ""));
    if (is_folder) {
        TRY(read_examples(race, given));
    }
    convoy_tensor inputs[MAX_TENSORS];
    for (size_t i = 0; i < race->example_count; i++) {
        inputs[i] = *race->examples[i];
        inputs[i].name = NULL;
        inputs[i].data = inputs[i].type == CONVOY_FLOAT32 ? NULL : inputs[i].data;
    }
    return open_runner(race->path, tuner, inputs, race->example_count, &race->runner);
}

static convoy_status allocate_peer_outputs(struct model_race *race) {
    const convoy_model *model = race->runner.model;
    if (convoy_model_output_count(model) > MAX_TENSORS) {
        return FAIL(CONVOY_UNSUPPORTED, "the model has more than %d outputs", MAX_TENSORS);
    }
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        const size_t bytes = tensor_bytes(convoy_model_output(model, i));
        race->peer_outputs[i] = convoy_allocate_aligned(bytes, 1);
        if (!race->peer_outputs[i]) {
            return FAIL_OUT_OF_MEMORY();
        }
    }
    return CONVOY_OK;
}

/* Runtimes round such a model's ties differently, and some saturate its sums. */
static bool is_quantized(const convoy_model *model) {
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = convoy_model_layer(model, i);
        if (layer->conv && is_byte_type(layer->type)) {
            return true;
        }
    }
    return false;
}

static convoy_status cross_check(struct model_race *race, const struct peer *peer, void *session) {
    const convoy_model *model = race->runner.model;
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        memset(race->peer_outputs[i], 0xff, tensor_bytes(convoy_model_output(model, i))); /* NaN */
    }
    run_once(&race->runner);
    TRY(peer->run(session));
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        convoy_tensor theirs = *convoy_model_output(model, i);
        theirs.data = race->peer_outputs[i];
        const convoy_status status = check_agreement(race->runner.outputs[i], &theirs, peer->name);
        if (status != CONVOY_OK && is_quantized(model)) {
            report_warning("%s is quantised, and raced although %s", race->path,
                           convoy_last_error());
            return CONVOY_OK;
        }
        TRY(status);
    }
    return CONVOY_OK;
}

/* A peer that cannot load the model sits the race out. */
static convoy_status enter_peer(struct model_race *race, const struct peer *peer, size_t index) {
    const struct peer_job job = {race->path, &race->runner, race->peer_outputs};
    struct peer_session *session = &race->sessions[index];
    session->peer = peer;
    if (peer->open(peer, &job, &session->session) != CONVOY_OK) {
        report_warning("%s cannot load %s: %s", peer->name, race->path, convoy_last_error());
        return CONVOY_OK;
    }
    race->contestants[index] = (struct contestant){.work = run_peer, .context = session};
    return cross_check(race, peer, session->session);
}

static convoy_status hold_rounds(const struct race_rules *rules, struct model_race *race) {
    race->timing = (struct race){.contestants = race->contestants,
                                 .count = CONVOY + 1,
                                 .most_rounds = rules->rounds,
                                 .sample_us = SHORTEST_CPU_SAMPLE_US,
                                 .turn_us = rules->turn_us,
                                 .warm_below_us = INFINITY};
    for (size_t i = 0; i < CONVOY; i++) {
        race->contestants[i].resting = !race->contestants[i].work;
    }
    TRY(convoy_race_begin(&race->timing));
    while (race->timing.rounds < rules->rounds) {
        TRY(convoy_race_round(&race->timing));
    }
    return CONVOY_OK;
}

static double median_us(const struct model_race *race, size_t index) {
    const struct contestant *contestant = &race->contestants[index];
    return contestant->turns ? convoy_race_times(&race->timing, contestant).median_us : NAN;
}

static const char *peer_key(const struct peer *peer, const char *unit, char key[LABEL_BYTES]) {
    snprintf(key, LABEL_BYTES, "%s %s", peer->name, unit);
    return key;
}

static convoy_status race_model(const struct comparison *comparison, struct model_race *race,
                                const char *given, json_t *row) {
    struct contestant *all = race->contestants;
    TRY(load_model(race, given, comparison->tuner));
    TRY(allocate_peer_outputs(race));
    all[CONVOY] = (struct contestant){.work = run_once, .context = &race->runner};
    for (size_t i = 0; i < comparison->peer_count; i++) {
        TRY(enter_peer(race, &comparison->peers[i], i));
    }
    TRY(hold_rounds(&comparison->rules, race));
    set_number(row, "convoy_us", median_us(race, CONVOY));
    for (size_t i = 0; i < comparison->peer_count; i++) {
        char key[LABEL_BYTES];
        const struct peer *peer = &comparison->peers[i];
        set_number(row, peer_key(peer, "us", key), median_us(race, i));
        set_number(row, peer_key(peer, "ratio", key),
                   convoy_race_ratio(&race->timing, &all[CONVOY], &all[i]).median);
    }
    return CONVOY_OK;
}

/* The last part of a path, which may end with a slash. */
static json_t *short_name(const char *path) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", path);
    for (size_t end = strlen(name); end > 1 && name[end - 1] == '/'; end--) {
        name[end - 1] = '\0';
    }
    return json_text(basename(name));
}

static void compare_model(struct comparison *comparison, const char *given) {
    struct model_race race = {0};
    json_t *row = json_pack("{so so}", "name", short_name(given), "path", json_text(given));
    add_row(&comparison->table, row, race_model(comparison, &race, given, row));
    for (size_t i = 0; i < comparison->peer_count; i++) {
        comparison->peers[i].close(race.sessions[i].session);
    }
    convoy_race_end(&race.timing);
    for (size_t i = 0; i < MAX_TENSORS; i++) {
        convoy_release(race.examples[i]);
        convoy_release(race.peer_outputs[i]);
    }
    close_runner(&race.runner);
}

static void begin_results(struct comparison *comparison, const char *description) {
    struct table *table = &comparison->table;
    add_column(table, "name", "model", CELL_NAME);
    add_column(table, "convoy_us", "convoy us", CELL_MICROSECONDS);
    for (size_t i = 0; i < comparison->peer_count; i++) {
        char key[LABEL_BYTES];
        peer_key(&comparison->peers[i], "us", key);
        add_column(table, key, key, CELL_MICROSECONDS);
        add_column(table, peer_key(&comparison->peers[i], "ratio", key), "ratio", CELL_RATIO);
    }
    begin_table(table, comparison->tuner, &comparison->rules, description);
}

enum exit_code race_models(const struct arguments *arguments, load_peers_fn *load_peers,
                           const char *description) {
    struct peer peers[MAX_PEERS] = {0};
    struct comparison comparison = {.table.as_json = has_option(arguments, "json"), .peers = peers};
    if (!read_race_rules(arguments, &comparison.rules)) {
        return EXIT_USAGE;
    }
    const convoy_dispatcher_options tuned = {
        .threads = 1, .tuning_file = "off", .measure = CONVOY_MEASURE_ALWAYS};
    enum exit_code code = report_status(open_dispatcher(arguments, tuned, &comparison.tuner));
    if (code == EXIT_OK) {
        code = report_status(load_peers(arguments, peers, &comparison.peer_count));
    }
    if (code == EXIT_OK) {
        begin_results(&comparison, description);
        for (size_t i = 0; i < arguments->operand_count; i++) {
            compare_model(&comparison, arguments->operands[i]);
        }
        code = finish_table(&comparison.table);
    }
    convoy_dispatcher_destroy(comparison.tuner);
    return code;
}
