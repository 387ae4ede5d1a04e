/* GELU for AVX-512, which can look up one of 32 floats in a single instruction. That takes half the
 * time of an exponential. */
#ifndef CONVOY_KERNELS_EPILOGUE_GELU_TABLE_H
#define CONVOY_KERNELS_EPILOGUE_GELU_TABLE_H

#include "kernels/simd/simd.h"

#if defined(SIMD_AVX512)
/* max(x, 0) less |x| times the normal distribution's tail beyond |x|. Column i of the table is a
 * cubic, from the highest power down, for the |x| that are nearest to i / STEPS_PER_UNIT. It meets
 * the tail at that interval's Chebyshev points. The first is exact at 0, and the last is zero. */
ALWAYS_INLINE vec gelu_by_table(vec x) {
#define STEPS_PER_UNIT 5.625F
    enum {
        LESSER_MAGNITUDE = 0xA /* what _mm512_range_ps gives */
    };
    static const _Alignas(64) float cubics[4][2 * LANES] = {
        {0.066279925F,    0.063306816F,    0.05447116F,     0.04123883F,
         0.025520189F,    0.009420192F,    -0.0051488676F,  -0.016770514F,
         -0.024685398F,   -0.028797032F,   -0.029549133F,   -0.02772787F,
         -0.024248673F,   -0.019976385F,   -0.015606782F,   -0.011615191F,
         -0.008260958F,   -0.0056277476F,  -0.003678781F,   -0.0023106453F,
         -0.0013960329F,  -8.1203313e-04F, -4.550742e-04F,  -2.458573e-04F,
         -1.2811425e-04F, -6.441888e-05F,  -3.1267406e-05F, -1.4654583e-05F,
         -6.6340704e-06F, -2.9014755e-06F, -1.2262657e-06F, 0},
        {1.469358e-05F,  0.0010737804F,  0.008350376F,   0.026134081F,
         0.05553284F,    0.09414711F,    0.13678893F,    0.17693911F,
         0.20844384F,    0.22693665F,    0.23062693F,    0.22034301F,
         0.19895583F,    0.17045765F,    0.13900381F,    0.10815729F,
         0.08045724F,    0.057313774F,   0.03914903F,    0.02567083F,
         0.016174437F,   0.009800354F,   0.0057145385F,  0.003208563F,
         0.0017356393F,  9.049596e-04F,  4.5498536e-04F, 2.2065901e-04F,
         1.0326242e-04F, 4.6642825e-05F, 2.0340523e-05F, 0},
        {-0.39894253F,   -0.3990717F,     -0.40110233F,    -0.40912068F,
         -0.42751068F,   -0.45844486F,    -0.5001044F,     -0.54638636F,
         -0.58821744F,   -0.61595696F,    -0.6219892F,     -0.6026271F,
         -0.55879027F,   -0.49540803F,    -0.4199192F,     -0.34044415F,
         -0.26417977F,   -0.1963663F,     -0.13992573F,    -0.0956602F,
         -0.062789746F,  -0.039597444F,   -0.024007084F,   -0.014000855F,
         -0.0078584915F, -0.004247162F,   -0.0022111614F,  -0.0011093629F,
         -5.365533e-04F, -2.5025263e-04F, -1.1258986e-04F, 0},
        {0.5F,           0.50000525F,    0.50019693F,    0.50140953F,
         0.5052568F,     0.5135342F,     0.52711946F,    0.5449204F,
         0.5634479F,     0.5773253F,     0.58061016F,    0.5684553F,
         0.5384957F,     0.49149427F,    0.43108976F,    0.3628213F,
         0.29281828F,    0.22657399F,    0.16810969F,    0.11964442F,
         0.081714794F,   0.05358341F,    0.033752136F,   0.02043295F,
         0.011894062F,   0.006660365F,   0.0035894087F,  0.0018624312F,
         9.3075156e-04F, 4.4816203e-04F, 2.0798163e-04F, 0}};
    const vec distance = _mm512_range_ps(x, vec_broadcast(31 / STEPS_PER_UNIT), LESSER_MAGNITUDE);
    /* Adding 2^23 rounds to a whole number, and leaves that in the lowest bits. */
    const __m512i column = _mm512_castps_si512(
        vec_fma(distance, vec_broadcast(STEPS_PER_UNIT), vec_broadcast(0x1p23F)));
#define COEFFICIENT(row)                                                                           \
    _mm512_permutex2var_ps(vec_load(cubics[row]), column, vec_load(cubics[row] + LANES))
    vec tail = COEFFICIENT(0);
    UNROLLED
    for (size_t row = 1; row < 4; row++) {
        tail = vec_fma(tail, distance, COEFFICIENT(row));
    }
    return _mm512_fnmadd_ps(distance, tail, vec_max(vec_zero(), x));
#undef COEFFICIENT
#undef STEPS_PER_UNIT
}
#endif

#endif
