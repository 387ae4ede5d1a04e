#include "model/compile/steps.h"

#include "dispatch/conv.h"
#include "model/compile/text.h"

const struct conv_stages *stages_of(const struct step *step) {
    return step->job.run == convoy_run_stages ? step->job.plan : NULL;
}

const struct job *kernel_job(const struct step *step) {
    return stages_of(step) ? &stages_of(step)->kernel : &step->job;
}

const char *passes_name(const struct step *step) {
    return stages_of(step)->whole.type == ELEMENT_INT8 ? "byte_passes" : "conv_passes";
}

void write_place(FILE *stream, const struct program *program, struct place place) {
    if (place.region == REGION_NONE) {
        fputs("NULL", stream);
        return;
    }
    if (place.region == REGION_ARENA) {
        fprintf(stream, "%sarena + %zu", program->standalone ? "" : "run.", place.offset);
        return;
    }
    if (place.offset) {
        fputs(place.region == REGION_OUTPUT ? "(char *)" : "(const char *)", stream);
    }
    if (place.region == REGION_CONSTANT) {
        fprintf(stream, "constant_%zu", place.index + 1);
    } else {
        const size_t first = place.region == REGION_INPUT ? 0 : program->model->input_count;
        fputs(parameter_at(program, first + place.index).name, stream);
    }
    if (place.offset) {
        fprintf(stream, " + %zu", place.offset);
    }
}

void write_input_places(FILE *stream, const struct program *program, const struct step *step) {
    size_t inputs = MAX_JOB_INPUTS;
    while (inputs > 1 && step->places[inputs - 1].region == REGION_NONE) {
        inputs--;
    }
    for (size_t i = 0; i < inputs; i++) {
        fputs(i ? ", " : "", stream);
        write_place(stream, program, step->places[i]);
    }
}

void describe_layer(FILE *stream, const struct step *step, size_t number) {
    fprintf(stream, "\n    /* Layer %zu, ", number);
    write_quoted(stream, step->layer.name);
    fprintf(stream, ": %s\n     * ", step->layer.operators);
    if (step->layer.conv) {
        char text[CONVOY_SHAPE_TEXT_BYTES];
        fputs(convoy_conv_shape_format(&step->layer.conv->plan.whole.shape, text), stream);
    } else {
        write_dims(stream, step->input_shape.rank, step->input_shape.dims);
    }
    fputs(" -> ", stream);
    write_dims(stream, step->output_shape.rank, step->output_shape.dims);
    fprintf(stream, " on %s */\n", step->layer.kernel);
}
