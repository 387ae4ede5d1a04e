#include "kernels/fft/product.h"

#include "core/memory.h"

/* The two halves of the imaginary part stay apart, so that the factors may come in either order. */
struct complex_sum {
    vec re, re_im, im_re;
};

ALWAYS_INLINE struct complex_sum no_sum(void) {
    return (struct complex_sum){vec_zero(), vec_zero(), vec_zero()};
}

ALWAYS_INLINE struct complex_sum add_product(struct complex_sum sum, struct complex_vec a,
                                             struct complex_vec b) {
    return (struct complex_sum){vec_fma(-a.im, b.im, vec_fma(a.re, b.re, sum.re)),
                                vec_fma(a.re, b.im, sum.re_im), vec_fma(a.im, b.re, sum.im_re)};
}

ALWAYS_INLINE void store_total(float *to, struct complex_sum sum) {
    complex_store(to, (struct complex_vec){sum.re, sum.re_im + sum.im_re});
}

ALWAYS_INLINE void multiply_rows(size_t rows, const struct spectral_product *product,
                                 const float *vectors, const float *scalars, float *output) {
    struct complex_sum sums[PRODUCT_ROWS];
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        sums[row] = no_sum();
    }
    const size_t row_step = product->scalars.row_step;
    for (size_t left = product->channels;; scalars += product->scalars.vector_step) {
        const float *scalar = scalars;
        size_t count = left < LANES ? left : LANES;
        left -= count;
        do {
            const struct complex_vec a = complex_load(vectors);
            prefetch_at(vectors, product->vectors.frequency_step);
            if (sizeof a > CACHE_LINE) {
                prefetch_at(vectors, product->vectors.frequency_step + LANES);
            }
            UNROLLED
            for (size_t row = 0; row < rows; row++) {
                const struct complex_vec b = {vec_broadcast(scalar[row * row_step]),
                                              vec_broadcast(scalar[row * row_step + LANES])};
                sums[row] = add_product(sums[row], a, b);
            }
            vectors += product->vectors.channel_step;
            scalar += product->scalars.channel_step;
        } while (--count > 0);
        if (left == 0) {
            break;
        }
    }
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        store_total(output + row * product->output.row_step, sums[row]);
    }
}

/* With one channel in and out, setting up a matrix product would take longer than the product. */
ALWAYS_INLINE void multiply_one_by_one(struct spectral_product product) {
    for (size_t i = 0; i < product.frequencies; i++) {
        const float *scalar = product.scalars.start + i * product.scalars.frequency_step;
        const struct complex_vec a =
            complex_load(product.vectors.start + i * product.vectors.frequency_step);
        const struct complex_vec b = {vec_broadcast(scalar[0]), vec_broadcast(scalar[LANES])};
        store_total(product.output.start + i * product.output.frequency_step,
                    add_product(no_sum(), a, b));
    }
}

void convoy_multiply_spectra(const struct spectral_product *given) {
    const struct spectral_product product = *given; /* which no store can change */
    if (product.channels == 1 && product.rows == 1) {
        multiply_one_by_one(product);
        return;
    }
    for (size_t i = 0; i < product.frequencies; i++) {
        const float *vectors = product.vectors.start + i * product.vectors.frequency_step;
        const float *scalars = product.scalars.start + i * product.scalars.frequency_step;
        float *output = product.output.start + i * product.output.frequency_step;
        size_t left = product.rows;
        for (; left >= PRODUCT_ROWS; left -= PRODUCT_ROWS) {
            multiply_rows(PRODUCT_ROWS, &product, vectors, scalars, output);
            scalars += PRODUCT_ROWS * product.scalars.row_step;
            output += PRODUCT_ROWS * product.output.row_step;
        }
        for (; left > 0; left--) {
            multiply_rows(1, &product, vectors, scalars, output);
            scalars += product.scalars.row_step;
            output += product.output.row_step;
        }
    }
}

void convoy_multiply_bundle(const struct fft_plan *plan, const float *weights, float *values,
                            size_t frequencies, size_t step) {
    const size_t inputs = plan->layout.group_inputs;
    const int32_t *first_inputs = plan->first_inputs;
    if (inputs == 1 && plan->layout.group_outputs == 1) {
        for (; frequencies > 0; frequencies--, values += step, weights += COMPLEX_FLOATS) {
            store_total(values, add_product(no_sum(), complex_load(weights), complex_load(values)));
        }
        return;
    }
    for (; frequencies > 0; frequencies--, values += step) {
        struct complex_sum sum = no_sum();
        for (size_t input = 0; input < inputs; input++, weights += COMPLEX_FLOATS) {
            const struct complex_vec shifted = complex_load(values + input);
            sum = add_product(sum, complex_load(weights),
                              (struct complex_vec){vec_shuffle(shifted.re, first_inputs),
                                                   vec_shuffle(shifted.im, first_inputs)});
        }
        store_total(values, sum);
    }
}
