/* The ways in which a program may start one sniff after another. */
#include <assert.h>

#include "model.h"

static erbf_t state;
static erbf_sample_t frame[ERBF_CHANNELS];

int main(void) {
    int ended = 0, decided = 0;
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        frame[channel] = erbf_sample(channel, 10000.0f);
    }

    /* Restarting on erbf_push: a void sniff ends too, with nothing to decide on or to learn. */
    erbf_init(&state);
    for (int i = 0; i < 5 * ERBF_WINDOW; i++) {
        if (i == 20) {
            erbf_skip_gap(&state);
        }
        if (erbf_push(&state, frame)) {
            const int label = erbf_predict(&state);
            if (!ended++) {
                assert(label == ERBF_UNKNOWN && !erbf_drift(&state) && !erbf_learn(&state, 0));
            }
            decided += erbf_novelty(&state) != ERBF_NO_WINDOW;
            erbf_restart(&state);
        }
    }
    assert(ended == 5 && decided == 4);

#ifdef ERBF_INTERRUPTS
    /* Restarting on erbf_idle, with a main loop that looks only now and then. */
    erbf_init(&state);
    decided = 0;
    for (int i = 0; i < 5 * (ERBF_WINDOW + 8); i++) {
        erbf_push(&state, frame);
        if (erbf_idle(&state)) {
            erbf_restart(&state);
        }
        if (i % 7 == 0 && erbf_waiting(&state)) {
            erbf_predict(&state);
            decided++;
        }
    }
    assert(decided == 5);
#endif
    return 0;
}
