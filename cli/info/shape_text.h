/* Shapes with open dimensions, as text. */
#ifndef CONVOY_CLI_INFO_SHAPE_TEXT_H
#define CONVOY_CLI_INFO_SHAPE_TEXT_H

#include "convoy/model_outline.h"

struct declared_text {
    char text[512];
};

/* "<batch>x3x<?>x224", "scalar" or "any shape". Lasts to the end of the statement. */
struct declared_text declared_shape_text(const convoy_declared_tensor *tensor);

#endif
