#include "kernels/prologue/load.h"

ALWAYS_INLINE void load_pixel(enum prologue_kind kind, const struct load *load, float *to,
                              const float *from, size_t channels) {
    size_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES) {
        vec_store(to + channel, load_input(kind, load, from, channel, LANES));
    }
    if (channel < channels) {
        const size_t lanes = channels - channel;
        vec_store_up_to(to + channel, load_input(kind, load, from, channel, lanes), lanes);
    }
}

void convoy_load_pixels(const struct load *load, float *to, size_t to_stride, const float *from,
                        size_t from_stride, size_t pixels, size_t channels) {
    const struct load own = *load; /* so that the stores cannot seem to change it */
    if (own.kind == PROLOGUE_NONE) {
        copy_runs(to, to_stride, from, from_stride, pixels, channels);
        return;
    }
    for (; pixels > 0; pixels--, to += to_stride, from += from_stride) {
        if (own.kind == PROLOGUE_GATE) {
            load_pixel(PROLOGUE_GATE, &own, to, from, channels);
        } else {
            load_pixel(PROLOGUE_NORMALIZE, &own, to, from, channels);
        }
    }
}
