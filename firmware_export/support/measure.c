/* Firmware that uses a header as an application would, in steps that an emulator can count. Unicorn calls
 * them by name. Under simavr a digit on the serial port picks one, and is sent back when it is done.
 * With WITHOUT_MODEL the steps are empty, which shows what everything but the header takes. */
#include "model.h"
#include "port.h"

/* An AVR has no DMA and little RAM, so it is given a frame at a time. */
#if defined(__AVR__) || defined(BY_FRAME)
#define BLOCK 1
#else
#define BLOCK (ERBF_HOP < 256 ? ERBF_HOP : 256)
#endif

#ifdef WITHOUT_MODEL
#define USE(call) 0
#else
#define USE(call) (call)
erbf_t state;
#endif
#define STEP __attribute__((noinline, used))

erbf_sample_t frames[BLOCK][ERBF_CHANNELS];

STEP int push(uint32_t count) {
#if BLOCK == 1
    int complete = 0;
    while (count--) {
        complete = USE(erbf_push(&state, frames[0]));
    }
    return complete;
#else
    for (; count > BLOCK; count -= BLOCK) {
        (void)USE(erbf_push_block(&state, frames[0], BLOCK));
    }
    return USE(erbf_push_block(&state, frames[0], (uint16_t)count));
#endif
}

STEP int nothing(void) {
    return 0;
}

STEP int restart(void) {
    (void)USE(erbf_restart(&state));
    return 0;
}

/* Fills the caches by one whole decision, and then does all of a window but its last hop. */
STEP int begin(void) {
    uint16_t bits = 1;
    for (uint16_t i = 0; i < BLOCK * ERBF_CHANNELS; i++) {
        bits = (uint16_t)(bits * 25173u + 13849u);
        ((volatile erbf_sample_t *)frames)[i] = (erbf_sample_t)((bits >> 9) - 64);
    }
    (void)USE(erbf_init(&state));
    if (push(ERBF_WINDOW)) {
        (void)USE(erbf_predict(&state));
    }
    restart();
    return push(ERBF_WINDOW > ERBF_HOP ? ERBF_WINDOW - ERBF_HOP : 0);
}

STEP int decision(void) {
    return push(ERBF_HOP) ? USE(erbf_predict(&state)) : -2;
}

STEP int classifier(void) {
    (void)USE(erbf_project(&state));
    return USE(erbf_predict(&state));
}

STEP int novelty(void) {
    return (int)USE(erbf_novelty(&state));
}

/* Makes the window an everyday sample of class 0, as most of a lesson is. */
STEP int aim(void) {
#if ERBF_LEARNS && !defined(WITHOUT_MODEL)
    for (int i = 0; i < ERBF_FEATURES; i++) {
        ((volatile int16_t *)state.features)[i] = 0;
    }
    int neuron = 0;
    while (state.memory.label[neuron] && neuron < state.memory.neurons - 1) {
        neuron++;
    }
    for (int i = 0; i < ERBF_DIMS; i++) {
        state.point[i] = (int16_t)(state.memory.centre[neuron][i] + 32);
    }
#endif
    return 0;
}

/* Covariances are factored again when they are next needed, so the prediction is part of the price. */
STEP int lesson(int label) {
#if ERBF_LEARNS
    if (USE(erbf_learn(&state, label))) {
        return USE(erbf_predict(&state));
    }
#endif
    (void)label;
    return -2;
}

static int first_lesson(void) {
    return lesson(0);
}

int main(void) {
    static int (*const steps[])(void) = {nothing, begin, decision, classifier, aim, first_lesson, novelty};
    port_init();
    for (;;) {
        const int byte = port_read();
        if (byte >= '0' && byte <= '6') {
            steps[byte - '0']();
        }
        if (byte < 0) {
            port_idle();
        } else {
            port_write((uint8_t)byte);
        }
    }
}
