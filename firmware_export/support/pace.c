/* Firmware that does a model's work a step at a time, so that an emulator can count each step's cycles.
 * It is told a step by one letter, and answers with the same letter. */
#include "model.h"
#include "port.h"

static erbf_t state;
static erbf_sample_t frame[ERBF_CHANNELS];

static int16_t noise(void) {
    static uint16_t bits = 1;
    bits = (uint16_t)(bits >> 1 ^ (bits & 1 ? 0xB400 : 0));
    return (int16_t)((bits & 127) - 64);
}

static void push_noise(uint32_t count) {
    while (count--) {
        for (uint16_t channel = 0; channel < ERBF_CHANNELS; channel++) {
            frame[channel] = noise();
        }
        erbf_push(&state, frame);
    }
}

/* Does all of a window but its last hop. */
static void start_window(void) {
    erbf_restart(&state);
    if (ERBF_WINDOW > ERBF_HOP) {
        push_noise(ERBF_WINDOW - ERBF_HOP);
    }
}

/* Leaves a window that is sure to be learned, which noise that saturates the model would not be. */
static void finish_window(void) {
    push_noise(ERBF_HOP);
    for (uint16_t i = 0; i < ERBF_FEATURES; i++) {
        state.features[i] = 0;
    }
    for (uint16_t i = 0; i < ERBF_DIMS; i++) {
        state.point[i] = noise();
    }
}

int main(void) {
    port_init();
    erbf_init(&state);
    for (;;) {
        int step = port_read();
        if (step < 0) {
            port_idle();
            continue;
        }
        if (step == 's') {
            start_window();
        }
        if (step == 'w') {
            finish_window();
        }
#if ERBF_LEARNS
        if (step == 'l') {
            erbf_learn(&state, 0);
        }
#endif
        if (step == 'l' || step == 'p') {
            volatile int kept = erbf_predict(&state) + erbf_confidence(&state);
            (void)kept;
        }
        port_write((uint8_t)step);
    }
}
