#include "kernels/fft/transform.h"

ALWAYS_INLINE struct complex_vec sum(struct complex_vec a, struct complex_vec b) {
    return (struct complex_vec){a.re + b.re, a.im + b.im};
}

ALWAYS_INLINE struct complex_vec difference(struct complex_vec a, struct complex_vec b) {
    return (struct complex_vec){a.re - b.re, a.im - b.im};
}

ALWAYS_INLINE struct complex_vec times_i(struct complex_vec a) {
    return (struct complex_vec){-a.im, a.re};
}

/* a + factor * b */
ALWAYS_INLINE struct complex_vec add_scaled(struct complex_vec a, float factor,
                                            struct complex_vec b) {
    const vec scale = vec_broadcast(factor);
    return (struct complex_vec){vec_fma(scale, b.re, a.re), vec_fma(scale, b.im, a.im)};
}

ALWAYS_INLINE struct complex_vec rotate(struct complex_vec a, const float *twiddle) {
    const vec cosine = vec_broadcast(twiddle[0]), sine = vec_broadcast(twiddle[1]);
    return (struct complex_vec){vec_fma(-a.im, sine, a.re * cosine),
                                vec_fma(a.re, sine, a.im * cosine)};
}

/* The butterflies: out[k] is the sum over j of input j times exp(2 pi i j k / radix). */
ALWAYS_INLINE void butterfly_3(struct complex_vec a, struct complex_vec b, struct complex_vec c,
                               struct complex_vec out[3]) {
    const float sine = 0.8660254037844386F;
    const struct complex_vec outer = sum(b, c), middle = add_scaled(a, -0.5F, outer);
    const struct complex_vec turned = times_i(difference(b, c));
    out[0] = sum(a, outer);
    out[1] = add_scaled(middle, sine, turned);
    out[2] = add_scaled(middle, -sine, turned);
}

ALWAYS_INLINE void butterfly_4(const struct complex_vec *in, size_t step,
                               struct complex_vec out[4]) {
    const struct complex_vec even = sum(in[0], in[2 * step]), odd = sum(in[step], in[3 * step]);
    const struct complex_vec straight = difference(in[0], in[2 * step]);
    const struct complex_vec turned = times_i(difference(in[step], in[3 * step]));
    out[0] = sum(even, odd);
    out[1] = sum(straight, turned);
    out[2] = difference(even, odd);
    out[3] = difference(straight, turned);
}

/* Two and three share no factor, so nothing is rotated between their steps. */
ALWAYS_INLINE void butterfly_6(const struct complex_vec in[6], struct complex_vec out[6]) {
    struct complex_vec even[3], odd[3];
    butterfly_3(sum(in[0], in[3]), sum(in[2], in[5]), sum(in[4], in[1]), even);
    butterfly_3(difference(in[0], in[3]), difference(in[2], in[5]), difference(in[4], in[1]), odd);
    UNROLLED
    for (size_t k = 0; k < 6; k++) {
        out[k] = k % 2 ? odd[k % 3] : even[k % 3];
    }
}

ALWAYS_INLINE void butterfly_8(const struct complex_vec in[8], struct complex_vec out[8]) {
    const float root_half = 0.7071067811865476F;
    struct complex_vec even[4], odd[4];
    butterfly_4(in, 2, even);
    butterfly_4(in + 1, 2, odd);
    UNROLLED
    for (size_t k = 0; k < 4; k += 2) {
        const struct complex_vec square = k ? times_i(odd[k]) : odd[k];
        const struct complex_vec slanted = sum(odd[k + 1], times_i(odd[k + 1]));
        const struct complex_vec diagonal = k ? times_i(slanted) : slanted;
        out[k] = sum(even[k], square);
        out[k + 4] = difference(even[k], square);
        out[k + 1] = add_scaled(even[k + 1], root_half, diagonal);
        out[k + 5] = add_scaled(even[k + 1], -root_half, diagonal);
    }
}

ALWAYS_INLINE void butterfly(size_t radix, const struct complex_vec *in, struct complex_vec *out) {
    if (radix == 2) {
        out[0] = sum(in[0], in[1]);
        out[1] = difference(in[0], in[1]);
    } else if (radix == 3) {
        butterfly_3(in[0], in[1], in[2], out);
    } else if (radix == 4) {
        butterfly_4(in, 1, out);
    } else if (radix == 6) {
        butterfly_6(in, out);
    } else {
        butterfly_8(in, out);
    }
}

/* One pass over a line. Each block has `radix` legs of `leg` floats, and its own twiddle factors.
 * Going forward, they come before the butterfly. The inverse undoes the two in the other order:
 * its factors are the conjugates, which is the same as exchanging real and imaginary parts. */
ALWAYS_INLINE void run_pass(size_t radix, bool inverse, float *values, size_t step, size_t leg,
                            size_t blocks, const float *twiddles, struct upcoming_lines *upcoming) {
    const size_t re = inverse ? LANES : 0, im = LANES - re;
    for (; blocks > 0; blocks--, values += (radix - 1) * leg, twiddles += 2 * (radix - 1)) {
        const float *const end = values + leg;
        do {
            struct complex_vec in[8], out[8];
            UNROLLED
            for (size_t j = 0; j < radix; j++) {
                in[j] = (struct complex_vec){vec_in_register(vec_load(values + j * leg + re)),
                                             vec_in_register(vec_load(values + j * leg + im))};
                in[j] = j > 0 && !inverse ? rotate(in[j], twiddles + 2 * (j - 1)) : in[j];
            }
            UNROLLED
            for (size_t i = 0; i < (radix + 1) / 2; i++) {
                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                PREFETCH((const void *)upcoming->address, 0, 2);
                upcoming->address = opaque_offset(upcoming->address + upcoming->step);
            }
            butterfly(radix, in, out);
            UNROLLED
            for (size_t k = 0; k < radix; k++) {
                out[k] = k > 0 && inverse ? rotate(out[k], twiddles + 2 * (k - 1)) : out[k];
                vec_store(values + k * leg + re, out[k].re);
                vec_store(values + k * leg + im, out[k].im);
            }
            values = (float *)opaque(values + step);
        } while (values != end);
    }
}

ALWAYS_INLINE void run_any_pass(size_t radix, bool inverse, float *values, size_t step, size_t leg,
                                size_t blocks, const float *twiddles,
                                struct upcoming_lines *upcoming) {
    if (radix == 4) {
        run_pass(4, inverse, values, step, leg, blocks, twiddles, upcoming);
    } else if (radix == 6) {
        run_pass(6, inverse, values, step, leg, blocks, twiddles, upcoming);
    } else if (radix == 3) {
        run_pass(3, inverse, values, step, leg, blocks, twiddles, upcoming);
    } else if (radix == 2) {
        run_pass(2, inverse, values, step, leg, blocks, twiddles, upcoming);
    } else if (LARGEST_RADIX == 8) {
        run_pass(8, inverse, values, step, leg, blocks, twiddles, upcoming);
    }
}

/* The passes before one with that many blocks have one twiddle factor fewer, all together. */
static const float *twiddles_of(const struct fft_line *line, const float *packed, size_t blocks) {
    return packed + line->twiddles + 2 * (blocks - 1);
}

void convoy_fft_forward(const struct fft_line *line, const float *packed, float *values,
                        size_t step, struct upcoming_lines upcoming) {
    for (const struct fft_pass *pass = line->pass; pass < line->pass + line->passes; pass++) {
        run_any_pass(pass->radix, false, values, step, pass->leg * step, pass->blocks,
                     twiddles_of(line, packed, pass->blocks), &upcoming);
    }
}

void convoy_fft_inverse(const struct fft_line *line, const float *packed, float *values,
                        size_t step, struct upcoming_lines upcoming) {
    for (const struct fft_pass *pass = line->pass + line->passes; pass > line->pass;) {
        pass--;
        run_any_pass(pass->radix, true, values, step, pass->leg * step, pass->blocks,
                     twiddles_of(line, packed, pass->blocks), &upcoming);
    }
}
