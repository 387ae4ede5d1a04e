#include "tests/model/save.h"

#include "tests/model/text_model.h"

#include <stdio.h>

bool save_text_model(const char *path, const char *text) {
    struct text_model model = text_model("%s", text);
    FILE *file = fopen(path, "wb");
    bool saved = file && fwrite(model.file.data, model.file.size, 1, file) == 1;
    if (!file || fclose(file) != 0 || !saved) {
        perror(path);
        saved = false;
    }
    release_text_model(&model);
    return saved;
}
