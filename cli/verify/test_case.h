/* One folder in ONNX's test layout: model.onnx, and test_data_set_N/{input,output}_M.pb. */
#ifndef CONVOY_CLI_VERIFY_TEST_CASE_H
#define CONVOY_CLI_VERIFY_TEST_CASE_H

#include "convoy/dispatcher.h"

#include <limits.h>

/* False unless `folder` has a model.onnx, or else exactly one other .onnx file. */
bool find_test_model(const char *folder, char path[PATH_MAX]);

/* Runs every data set. CONVOY_UNSUPPORTED is a refusal, and any other error a failure.
 * `*worst` is the largest difference met, as a share of the tolerance. */
convoy_status run_test_case(const char *folder, const char *model_path,
                            convoy_dispatcher *dispatcher, double *worst);

#endif
