/* Adding steps to a plan. */
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/cpu.h"
#include "dispatch/create.h"
#include "dispatch/dispatcher.h"
#include "model/ops/int8/step.h"
#include "model/passes/fusion.h"
#include "model/plan/planner.h"

static struct draft *new_draft(struct planner *planner,
                               const struct view *const views[STEP_OPERANDS]) {
    struct draft *draft = convoy_heap_allocate(&planner->heap, 1, sizeof *draft);
    if (!draft) {
        return NULL;
    }
    draft->step.input_shape = views[0]->shape;
    draft->step.output_shape = views[STEP_OUTPUT]->shape;
    for (size_t i = 0; i < STEP_OPERANDS; i++) {
        if (views[i]) {
            struct buffer *buffer = draft->buffers[i] = views[i]->buffer;
            const size_t element = type_bytes(buffer->type);
            draft->step.places[i].offset = (size_t)views[i]->offset * element;
            draft->step.layer.bytes +=
                size_min(shape_count(&views[i]->shape) * element, buffer->bytes);
        }
    }
    const convoy_type result = views[STEP_OUTPUT]->buffer->type;
    draft->step.layer.type = is_float_type(result) ? result : views[0]->buffer->type;
    draft->step.layer.name = planner->name;
    draft->step.layer.operators = planner->operators;
    return draft;
}

void convoy_append_draft(struct planner *planner, struct draft *draft) {
    draft->next = NULL;
    *(planner->last_draft ? &planner->last_draft->next : &planner->first_draft) = draft;
    planner->last_draft = draft;
    planner->draft_count++;
}

static convoy_status add_scratch(struct planner *planner, struct draft *draft) {
    const size_t bytes = job_scratch_bytes(&draft->step.job);
    if (bytes == 0) {
        draft->buffers[STEP_SCRATCH] = NULL;
        return CONVOY_OK;
    }
    draft->buffers[STEP_SCRATCH] = convoy_new_buffer(planner, REGION_ARENA, CONVOY_FLOAT32, bytes);
    return draft->buffers[STEP_SCRATCH] ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

struct tensor_code convoy_tensor_code(const struct planner *planner,
                                      const struct tensor_kernel *kernel) {
    const struct foreign_cpu *foreign = planner->dispatcher->foreign;
    return foreign ? foreign->find_tensor_code(kernel->name, planner->isa)
                   : (struct tensor_code){kernel->run[planner->isa], kernel->needs[planner->isa]};
}

convoy_status convoy_emit(struct planner *planner, struct call call) {
    const struct tensor_code code = convoy_tensor_code(planner, call.kernel);
    const struct tensor_needs needs = code.needs(call.params);
    if (needs.tasks == 0) { /* the result is empty */
        return CONVOY_OK;
    }
    struct heap *heap = &planner->plan->heap;
    const struct view *const views[STEP_OPERANDS] = {call.a, call.b, call.c,
                                                     call.d, [STEP_OUTPUT] = call.out};
    struct draft *draft = new_draft(planner, views);
    const void *params = convoy_heap_copy(heap, call.params, call.params_bytes);
    const char *kernel =
        convoy_heap_print(heap, "%s_%s", call.kernel->name, convoy_isa_name(planner->isa));
    if (!draft || !params || !kernel) {
        return CONVOY_OUT_OF_MEMORY;
    }
    struct step *step = &draft->step;
    step->job = (struct job){
        .run = code.run,
        .plan = params,
        .tasks = needs.tasks,
        .threads = threads_worth_starting(needs.cycles, size_min(planner->threads, needs.tasks)),
        .scratch_bytes = round_up(needs.scratch_bytes, CACHE_LINE),
    };
    draft->tensor_kernel = call.kernel->name;
    step->plan_bytes = call.params_bytes;
    step->operations = call.operations;
    step->layer.kernel = kernel;
    step->layer.flops = call.flops;
    convoy_append_draft(planner, draft);
    return add_scratch(planner, draft);
}

convoy_status convoy_append_conv_draft(struct planner *planner, struct draft *draft,
                                       const convoy_conv *conv) {
    struct step *step = &draft->step;
    step->job = conv->job;
    step->plan_bytes = conv->plan.kernel_plan_bytes;
    step->operations = conv->plan.operations;
    step->layer.conv = conv;
    step->layer.kernel = convoy_conv_kernel(conv);
    step->layer.flops = nominal_flops(&conv->plan.whole);
    convoy_append_draft(planner, draft);
    return add_scratch(planner, draft);
}

/* The packed weights become one of the plan's constants, without being copied. */
static convoy_status add_conv_step(struct planner *planner, const convoy_conv *conv,
                                   const struct view *const views[STEP_OPERANDS]) {
    struct draft *draft = new_draft(planner, views);
    struct buffer *packed =
        convoy_new_buffer(planner, REGION_CONSTANT, CONVOY_FLOAT32, conv->plan.packed_bytes);
    if (!draft || !packed) {
        return CONVOY_OUT_OF_MEMORY;
    }
    packed->data = conv->packed;
    packed->owned = true;
    draft->buffers[CONV_PACKED] = packed;

    const convoy_conv_shape *shape = &conv->plan.whole.shape;
    draft->step.layer.bytes += weight_floats(shape) * element_bytes(conv->plan.whole.type) +
                               shape->out_channels * sizeof(float);
    return convoy_append_conv_draft(planner, draft, conv);
}

/* Whether a packed layer has these numbers, or like them is not an 8-bit one. */
static convoy_status has_numbers(struct heap *heap, const convoy_conv *conv,
                                 const struct conv_quantization *numbers, bool *same) {
    const struct conv_problem *problem = &conv->plan.whole;
    *same = (problem->type == ELEMENT_INT8) == (numbers != NULL);
    if (!*same || !numbers) {
        return CONVOY_OK;
    }
    struct quantized_form form = numbers->form;
    form.wide_weights = problem->quantized.wide_weights;
    const size_t bytes = lay_out_numbers(&form, problem->shape.out_channels).bytes;
    *same = memcmp(&form, &problem->quantized, sizeof form) == 0;
    void *packed = convoy_heap_allocate(heap, bytes, 1);
    if (packed && *same) {
        convoy_pack_numbers(problem, numbers, packed);
        *same = !memcmp(packed,
                        (const char *)conv->packed +
                            conv->plan.stages.kernel_part.epilogue.numbers_offset,
                        bytes);
    }
    return packed ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* Where models share a layer's weights, the blueprint owns the first model's convolution. */
static convoy_status create_conv(struct planner *planner, const convoy_conv_shape *shape,
                                 const void *weights, const void *bias,
                                 const convoy_conv_options *options,
                                 const struct conv_setting *setting, struct owned_conv *owned) {
    const struct node *node = planner->node;
    const size_t packed_steps = node->int8     ? node->int8->layer.packed_steps
                                : node->fusion ? node->fusion->packed_steps
                                               : 0;
    if (is_already_packed(node)) {
        bool same;
        TRY(has_numbers(&planner->heap, node->shared->conv, setting->quantization, &same));
        if (!same || packed_steps != node->shared->packed_steps) {
            return FAIL(CONVOY_UNSUPPORTED, "these shapes change which nodes fold into its "
                                            "weights, so the model must be loaded for them");
        }
        return convoy_conv_replan(node->shared->conv, setting, shape, options, &owned->conv);
    }
    if (node->shared) {
        node->shared->packed_steps = packed_steps;
    }
    return convoy_conv_create_in(setting, shape, weights, bias, options,
                                 node->shared ? &node->shared->conv : &owned->conv);
}

convoy_status convoy_emit_conv(struct planner *planner, const convoy_conv_shape *shape,
                               const void *weights, const void *bias, convoy_conv_options options,
                               struct conv_views views) {
    struct model_plan *plan = planner->plan;
    struct owned_conv *owned = convoy_heap_allocate(&plan->heap, 1, sizeof *owned);
    if (!owned) {
        return CONVOY_OUT_OF_MEMORY;
    }
    owned->older = plan->convs;
    plan->convs = owned;
    options.size = sizeof options;
    options.dispatcher = planner->dispatcher;
    options.name = planner->name;
    options.residual = views.residual != NULL;
    const size_t weight_bytes =
        weight_floats(shape) * (views.quantization ? sizeof(int16_t) : sizeof(float));
    TRY(convoy_heap_charge(&plan->heap, weight_bytes));
    const struct conv_setting setting = {.input_stride = views.input_stride,
                                         .output_stride = views.output_stride,
                                         .prologue = views.prologue,
                                         .why_exact = planner->node->why_exact,
                                         .unrelated_pixels = views.unrelated_pixels,
                                         .quantization = views.quantization};
    TRY(create_conv(planner, shape, weights, bias, &options, &setting, owned));
    const struct view *const operands[STEP_OPERANDS] = {[CONV_INPUT] = views.input,
                                                        [CONV_RESIDUAL] = views.residual,
                                                        [CONV_SCALES] = views.scales,
                                                        [STEP_OUTPUT] = views.out};
    return add_conv_step(planner, owned->conv ? owned->conv : planner->node->shared->conv,
                         operands);
}

/* A pass after the kernel would find the residual gone. */
bool convoy_write_over_residual(struct planner *planner) {
    struct draft *draft = planner->last_draft;
    if (draft->step.layer.conv->plan.stages.passes) {
        return false;
    }
    draft->buffers[STEP_OUTPUT] = draft->buffers[CONV_RESIDUAL];
    draft->step.places[STEP_OUTPUT] = draft->step.places[CONV_RESIDUAL];
    return true;
}
