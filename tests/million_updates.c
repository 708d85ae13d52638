/* Reads 3,000 rows of three interleaved classes, learns a million samples of them with rails, wild rows and
 * runs of identical rows mixed in, and writes the learned memory. */
#include <stdio.h>

#include "model.h"

static erbf_t state;
static erbf_sample_t rows[3000][ERBF_CHANNELS];

static uint32_t next_random(void) {
    static uint32_t seed = 1;
    return seed = seed * 1664525u + 1013904223u;
}

int main(void) {
    if (fread(rows, sizeof rows, 1, stdin) != 1) {
        return 1;
    }
    erbf_init(&state);
    for (long step = 0; step < 1000000; step++) {
        const int row = step % 100000 < 20000 ? 0 : (int)(step % 3000);
        const uint32_t fate = next_random() >> 24;
        erbf_sample_t frame[ERBF_CHANNELS];
        for (int i = 0; i < ERBF_CHANNELS; i++) {
            const int32_t wild = (int32_t)next_random();
            frame[i] = fate < 5 ? (wild < 0 ? INT32_MIN : INT32_MAX) : fate < 25 ? wild >> (fate % 6) : rows[row][i];
        }
        erbf_push(&state, frame);
        erbf_learn(&state, row % 3);
        if (step % 500 == 0) {
            erbf_predict(&state);
        }
    }
    erbf_finish(&state);
    return fwrite(&state.memory, sizeof state.memory, 1, stdout) != 1;
}
