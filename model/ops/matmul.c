/* The step for a product of two matrices, neither of which is packed beforehand. */
#include "model/ops/matmul.h"

#include "core/error.h"

static struct matrix_strides strides_of(const struct view *view) {
    const size_t rows = view->shape.rank - 2, columns = rows + 1;
    return (struct matrix_strides){
        .row = view->shape.dims[rows] > 1 ? (size_t)view->strides[rows] : 0,
        .column = view->shape.dims[columns] > 1 ? (size_t)view->strides[columns] : 1};
}

/* The kernels need the rows or the columns to be dense, and no reversed axis. Otherwise the
 * matrices are copied. */
static convoy_status make_readable(struct planner *planner, struct view *view) {
    const struct matrix_strides strides = strides_of(view);
    if (size_max(strides.row, strides.column) <= PTRDIFF_MAX &&
        (strides.row == 1 || strides.column == 1)) {
        return CONVOY_OK;
    }
    struct value value = temporary(view);
    return convoy_ordered_view(planner, &value, convoy_row_major(), view);
}

/* A view of each matrix's first element. */
static struct view starts(const struct view *matrices, const struct shape *batch) {
    struct view view = *matrices;
    view.shape.rank -= 2;
    return convoy_view_broadcast(&view, batch);
}

/* When all the products share their right matrix, they are one product with more rows, which packs
 * that matrix only once. */
static void join_rows(struct view *left, struct view *right, struct view *out) {
    const size_t depth = dim_from_end(&left->shape, 0), columns = dim_from_end(&out->shape, 0);
    const size_t rows = shape_count(&left->shape) / depth;
    if (shape_count(&right->shape) == depth * columns && strides_of(left).column == 1 &&
        convoy_view_reshape(left, &(struct shape){2, {rows, depth}})) {
        convoy_view_reshape(right, &(struct shape){2, {depth, columns}});
        convoy_view_reshape(out, &(struct shape){2, {rows, columns}});
    }
}

/* A few columns would leave most of the GEMM tile's lanes idle. Long dot products fill them. */
static bool suits_matvec(const struct matmul_params *p) {
    enum {
        FEW_COLUMNS = 4,
        LONG_DEPTH = 128
    };
    return p->right.row == 1 &&
           (p->columns == 1 ||
            (p->columns <= FEW_COLUMNS && p->left.column == 1 && p->depth >= LONG_DEPTH));
}

static convoy_status emit_product(struct planner *planner, struct view left, struct view right,
                                  float scale, struct view out) {
    join_rows(&left, &right, &out);
    if (dim_from_end(&out.shape, 1) == 1) { /* one row: its transpose is a matrix times a vector */
        const struct view row = left;
        left = convoy_view_swap_last_axes(&right);
        right = convoy_view_swap_last_axes(&row);
        out = convoy_view_swap_last_axes(&out);
    }
    TRY(make_readable(planner, &left));
    TRY(make_readable(planner, &right));
    struct shape batch = out.shape;
    batch.rank -= 2;
    const struct view out_starts = starts(&out, &batch), left_starts = starts(&left, &batch),
                      right_starts = starts(&right, &batch);
    const struct matmul_params params = {
        .walk = convoy_walk(&out_starts, &left_starts, &right_starts),
        .rows = dim_from_end(&out.shape, 1),
        .depth = dim_from_end(&left.shape, 0),
        .columns = dim_from_end(&out.shape, 0),
        .left = strides_of(&left),
        .right = strides_of(&right),
        .scale = scale,
    };
    const uint64_t flops = (uint64_t)2 * shape_count(&out.shape) * params.depth;
    return convoy_emit(
        planner, (struct call){.kernel = suits_matvec(&params) ? KERNEL(matvec) : KERNEL(matmul),
                               PARAMS(params),
                               .a = &left,
                               .b = &right,
                               .out = &out,
                               .operations = flops,
                               .flops = flops});
}

static convoy_status emit_zeros(struct planner *planner, const struct view *out) {
    struct view zero;
    if (!convoy_new_constant(planner, 1, &zero)) {
        return CONVOY_OUT_OF_MEMORY;
    }
    zero = convoy_view_broadcast(&zero, &out->shape);
    return convoy_emit_copy(planner, &zero, out);
}

convoy_status convoy_plan_matmul(struct planner *planner, const struct view *left,
                                 const struct view *right, float scale, struct view *out) {
    struct shape shape = left->shape, right_batch = right->shape;
    shape.rank -= 2;
    right_batch.rank -= 2;
    TRY(convoy_broadcast(&shape, &right_batch, &shape));
    shape.dims[shape.rank++] = dim_from_end(&left->shape, 1);
    shape.dims[shape.rank++] = dim_from_end(&right->shape, 0);
    TRY(convoy_new_view(planner, CONVOY_FLOAT32, &shape, convoy_row_major(), out));
    return dim_from_end(&left->shape, 0) > 0 ? emit_product(planner, *left, *right, scale, *out)
                                             : emit_zeros(planner, out);
}
