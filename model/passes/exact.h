/* The two questions behind exact.c, which keeps some convolutions off the inexact kernels. */
#ifndef CONVOY_MODEL_PASSES_EXACT_H
#define CONVOY_MODEL_PASSES_EXACT_H

#include "model/graph/graph.h"

/* How a value behaves near zero, whatever noise the convolutions before it add. */
struct near_zero {
    float least; /* no element is lower */
    /* A small element is this power of a noisy number: 2 after squaring. Infinite if small elements
     * have errors that are small in proportion, as after Exp, or if there are none. */
    float power;
    bool summed; /* over an axis, as in a normalisation */
    /* It is not zero where the picture is blank, as a bias was added or the whole picture summed.
     */
    bool filled;
};

/* Makes the `note` of each node's results point to their struct near_zero. */
convoy_status convoy_trace_near_zero(struct graph *graph);

/* Also works for constants and inputs, which have no note. */
struct near_zero convoy_near_zero(const struct value *value);

/* Whether it is a layer with a bias that is not all zeros. */
bool convoy_adds_bias(const struct node *node);

/* Whether it is a normalisation that would scale up mere noise, on a blank part of the picture. */
bool convoy_normalizes_noise(const struct node *node);

/* Whether a node's exponent is one known number, which is then given. */
bool convoy_fixed_exponent(const struct node *node, float *exponent);

/* Null if the constant weights look trained, else why they do not. */
const char *convoy_why_hand_made(const struct value *weights);

#endif
