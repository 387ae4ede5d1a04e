#include "frame/text.h"
#include "cli/info/shape_text.h"
#include "cli/info/summary.h"
#include "core/size.h"
#include "frame/style.h"
#include "frame/tensor.h"

#include <inttypes.h>
#include <string.h>

enum {
    LABEL_COLUMNS = 17,
    LINE_COLUMNS = 100,
    MOST_NAME_COLUMNS = 32
};

static void print_label(const char *label) {
    printf("%-*s", LABEL_COLUMNS, label);
}

/* "11.7 million", or "46.7 MB". Each unit is a thousand of the one before. */
static void print_amount(double amount, const char *const units[4]) {
    size_t unit = 0;
    for (; unit < 3 && amount >= 999.5; unit++) {
        amount /= 1000;
    }
    printf(amount < 999.5 ? "%.3g%s" : "%.0f%s", amount, units[unit]);
}

static void print_count(double count) {
    print_amount(count, (const char *const[]){"", " thousand", " million", " billion"});
}

static void print_bytes(size_t bytes) {
    print_amount((double)bytes, (const char *const[]){" bytes", " KB", " MB", " GB"});
}

static void print_port(struct port port, int name_columns) {
    const struct declared_text declared = declared_shape_text(port.declared);
    char planned[DIMS_TEXT_BYTES];
    print_text("%-*s  %-7s  ", name_columns, port.declared->name,
               port.planned ? tensor_type_name(port.planned->type) : port.declared->type_name);
    if (!port.planned) {
        print_text("%s\n", port.declared->type ? declared.text : "");
    } else if (strcmp(format_dims(port.planned, planned), declared.text) == 0 ||
               !port.declared->has_shape) {
        puts(planned);
    } else {
        print_text("%s, declared as %s\n", planned, declared.text);
    }
    if (port.planned && port.quantization) {
        print_label("");
        printf("%s %s with the scale %.9g and the zero point %d\n",
               port.planned->type == port.quantization->type ? "holds" : "passes through",
               tensor_type_name(port.quantization->type), port.quantization->scale,
               (int)port.quantization->zero_point);
    }
}

static void print_ports(const struct summary *summary) {
    const size_t inputs = summary->outline->input_count;
    const size_t count = inputs + summary->outline->output_count;
    size_t columns = 0;
    for (size_t i = 0; i < count; i++) {
        columns = size_max(columns, strlen(port_at(summary, i).declared->name));
    }
    for (size_t i = 0; i < count; i++) {
        print_label(i < inputs ? "input" : "output");
        print_port(port_at(summary, i), (int)size_min(columns, MOST_NAME_COLUMNS));
    }
}

static void print_open_dimensions(const struct summary *summary) {
    const size_t count = json_array_size(summary->open_dimensions);
    print_label("open dimensions");
    for (size_t i = 0; i < count; i++) {
        print_text("%s%s", i ? ", " : "",
                   json_string_value(json_array_get(summary->open_dimensions, i)));
    }
    if (count && summary->model && !summary->shapes_given) {
        printf(" (taken as 1 until --shape says otherwise)");
    }
    puts(count ? "" : "none");
}

static void print_operators(const convoy_outline *outline) {
    print_label("operators");
    size_t column = LABEL_COLUMNS + (size_t)printf("%zu node%s%s", outline->node_count,
                                                   outline->node_count == 1 ? "" : "s",
                                                   outline->node_count ? ":" : "");
    for (size_t i = 0; i < outline->operator_count; i++) {
        const struct operator_count *row = &outline->operators[i];
        const size_t columns = (size_t)snprintf(NULL, 0, " %zu %s,", row->count, row->name);
        if (column + columns > LINE_COLUMNS) {
            column = LABEL_COLUMNS - 1;
            printf("\n%*s", (int)column, "");
        }
        print_text(" %zu %s%s", row->count, row->name, i + 1 < outline->operator_count ? "," : "");
        column += columns;
    }
    putchar('\n');
}

static void print_costs(const struct summary *summary) {
    static const char *const unknown[] = {
        [MODEL_REFUSED] = "unknown",
        [MODEL_NEEDS_SHAPES] = "unknown until --shape gives the open dimensions",
        [MODEL_NEEDS_VALUES] = "unknown without the inputs' values"};
    print_label("weights");
    print_count((double)summary->outline->weights);
    printf(", stored in ");
    print_bytes(summary->outline->weight_bytes);
    putchar('\n');
    print_label("operations");
    if (summary->model) {
        print_count((double)summary->flops);
    }
    puts(summary->model ? " in a run, counting a multiply-add as two" : unknown[summary->verdict]);
    print_label("working memory");
    if (summary->model) {
        print_bytes(convoy_model_scratch_bytes(summary->model));
    }
    puts(summary->model ? ", besides weights, inputs and outputs" : unknown[summary->verdict]);
}

static void print_verdict(const struct summary *summary) {
    putchar('\n');
    if (summary->verdict == MODEL_RUNS) {
        set_style(stdout, STYLE_GOOD);
        puts("convoy can run this model.");
    } else if (summary->verdict == MODEL_REFUSED) {
        set_style(stdout, STYLE_BAD);
        print_text("convoy cannot run this: %s\n", summary->obstacle);
    } else {
        print_text("convoy supports every operator here, but cannot check the rest yet:\n  %s%s\n",
                   summary->obstacle,
                   summary->verdict == MODEL_NEEDS_SHAPES ? ": add --shape NAME=DIMS" : "");
    }
    set_style(stdout, STYLE_PLAIN);
}

void print_summary(const struct summary *summary) {
    print_label("model");
    print_text("%s\n", summary->path);
    print_ports(summary);
    print_open_dimensions(summary);
    print_label("opset");
    printf("%" PRId64 "\n", summary->outline->opset);
    print_operators(summary->outline);
    print_costs(summary);
    print_verdict(summary);
}
