/* Timed readings for a model, with the portable Arduino API only. Include the model's header first. */
#ifndef ERBF_SAMPLING_INCLUDED
#define ERBF_SAMPLING_INCLUDED

#include <Arduino.h>

/* The channel's analog pin, counted from the board's first. */
static inline int32_t erbf_read_pin(uint8_t channel) {
#if defined(CONFIG_IDF_TARGET_ESP32) /* Its modules do not bring out the ADC's channels 1 and 2. */
    static const uint8_t pins[] = {36, 39, 34, 35, 32, 33, 25, 26};
    return channel < sizeof pins ? analogRead(pins[channel]) : 0;
#elif defined(ESP32)
    return analogRead(analogInputToDigitalPin(channel));
#else
    return analogRead(A0 + channel);
#endif
}

/* A reading in the recordings' own units, as a sample. */
#if ERBF_RAW_SAMPLES
#define ERBF_FROM_READING(channel, reading) ((erbf_sample_t)(reading))
#else
#define ERBF_FROM_READING(channel, reading) erbf_sample(channel, reading)
#endif

enum { ERBF_NOT_DUE, ERBF_DUE, ERBF_DUE_AFTER_GAP };

/* Whether it is time for a frame. The API has no timer, so frames that fell due while the model was busy are
 * read late, one after another. Past 50 ms that counts as a gap. A model with no rate is read once a second. */
static inline uint8_t erbf_frame_due(void) {
    static uint32_t due = micros();
    const uint32_t period = ERBF_PERIOD_US ? ERBF_PERIOD_US : 1000000UL;
    const int32_t late = (int32_t)(micros() - due);
    if (late < 0) {
        return ERBF_NOT_DUE;
    }
    const bool gap = late > 50000L && (uint32_t)late > period;
    due += period + (gap ? (uint32_t)late : 0);
    return gap ? ERBF_DUE_AFTER_GAP : ERBF_DUE;
}

/* Feeds the model a frame if one is due, and is true when that completes a window. */
template <typename Reading> static inline bool erbf_sense(erbf_t *state, Reading (*read)(uint8_t channel)) {
    const uint8_t due = erbf_frame_due();
    if (due == ERBF_NOT_DUE) {
        return false;
    }
    if (due == ERBF_DUE_AFTER_GAP) {
        erbf_skip_gap(state);
    }
    erbf_sample_t frame[ERBF_CHANNELS];
    for (uint16_t channel = 0; channel < ERBF_CHANNELS; channel++) {
        frame[channel] = ERBF_FROM_READING(channel, read(channel));
    }
    if (erbf_idle(state)) {
        erbf_restart(state); /* A sniff gives one decision, so the next starts after it. */
    }
    return erbf_push(state, frame);
}

static inline void erbf_print_class(const erbf_t *state, int label) {
    char name[24];
    Serial.println(erbf_class_name(state, label, name, sizeof name) ? name : "?");
}

#endif
