/* List files, with their sweeps, ties and descriptors: every layer that is read has a name, and a
 * SHAPE that reads back as itself. */
#include "convoy/study.h"
#include "study/layers/layers.h"
#include "tests/fuzz/text.h"

static void ignore(void *context, convoy_log_level level, const char *message) {
    (void)context, (void)level, (void)message;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct layer_list list = {.log = &(struct log){.write = ignore}}, again = {0};
    if (convoy_read_layer_list(&list, "list", data, size) == CONVOY_OK) {
        REQUIRE(list.count > 0 && list.count <= CONVOY_STUDY_MOST_LAYERS);
        const struct listed_layer *last = &list.layers[list.count - 1];
        REQUIRE(convoy_read_layer_list(&again, "again", last->text, strlen(last->text)) ==
                CONVOY_OK);
        REQUIRE(*last->name && again.count == 1 && strcmp(again.layers->text, last->text) == 0);
    } else {
        REQUIRE(strncmp(convoy_last_error(), "list", 4) == 0);
    }
    convoy_release_layers(&list);
    convoy_release_layers(&again);
    return 0;
}
