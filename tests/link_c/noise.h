/* Windows of seeded noise, for harnesses that need the model to learn something. */
#include "model.h"

/* `seed` also sets the loudness, up to full scale. */
static inline int32_t noise_sample(uint32_t *random, uint8_t seed) {
    *random = *random * 1664525u + 1013904223u;
    return (int32_t)*random / (int32_t)(UINT32_C(1) << (32 - 8 * ERBF_SAMPLE_BYTES + seed % 14));
}

static inline void noise_window(erbf_t *state, uint8_t seed) {
    uint32_t random = seed;
    erbf_sample_t frame[ERBF_CHANNELS];
    erbf_restart(state);
    do {
        for (int c = 0; c < ERBF_CHANNELS; c++) {
            frame[c] = (erbf_sample_t)noise_sample(&random, seed);
        }
    } while (!erbf_push(state, frame));
}
