/* Timed readings for a model. Include the model's header first. */
#ifndef ERBF_SAMPLING_INCLUDED
#define ERBF_SAMPLING_INCLUDED

#include <Arduino.h>
#if defined(USE_TINYUSB) /* Serial is then a library's. */
#include <Adafruit_TinyUSB.h>
#endif

/* The model's analog pins, in the order of its channels. For others, define ERBF_PINS before this file. */
#ifndef ERBF_PINS
/* @PINS@ */
#endif

/* Pins for the examples that are neither analog inputs nor wired to flash. */
/* @SPARE_PINS@ */

template <typename... Pins> static inline int32_t erbf_read_one_of(uint8_t channel, Pins... pins) {
    static_assert(sizeof...(pins) >= ERBF_CHANNELS, "This model has more channels than this board has analog pins.");
    const uint8_t list[] = {(uint8_t)pins...};
    return analogRead(list[channel]);
}

static constexpr bool erbf_is_among(int) {
    return false;
}

template <typename... Pins> static constexpr bool erbf_is_among(int pin, int first, Pins... others) {
    return pin == first || erbf_is_among(pin, others...);
}

/* Macros, so that only a sketch that reads the pins needs to have them. */
#define erbf_reads_pin(pin) erbf_is_among(pin, ERBF_PINS)
#define erbf_read_pin(channel) erbf_read_one_of(channel, ERBF_PINS)

/* A reading in the recordings' own units, as a sample. */
#if ERBF_RAW_SAMPLES
#define ERBF_FROM_READING(channel, reading) ((erbf_sample_t)(reading))
#else
#define ERBF_FROM_READING(channel, reading) erbf_sample(channel, reading)
#endif

#define ERBF_FRAME_US (ERBF_PERIOD_US ? (uint32_t)ERBF_PERIOD_US : UINT32_C(1000000)) /* with no rate, one a second */

/* A read of gas sensors, or of a table's row, may block for seconds. So it is kept out of interrupts, and the time that
 * it takes is no gap. */
#if defined(ERBF_BASELINE_FRAMES)
#define ERBF_SLOW_SENSOR (ERBF_BASELINE_FRAMES > 0)
#else
#define ERBF_SLOW_SENSOR (ERBF_WINDOW == 1)
#endif

enum { ERBF_NOT_DUE, ERBF_DUE, ERBF_DUE_AFTER_GAP };

/* Whether it is time for a frame, when there is no timer. Frames that fell due while the model was busy are read
 * late, one after another. Past 50 ms that counts as a gap. */
static inline uint8_t erbf_frame_due(uint32_t &due) {
    const int32_t late = (int32_t)(micros() - due);
    if (late < 0) {
        return ERBF_NOT_DUE;
    }
    const bool gap = late > 50000L && (uint32_t)late > ERBF_FRAME_US;
    due += ERBF_FRAME_US + (gap ? (uint32_t)late : 0);
    return gap ? ERBF_DUE_AFTER_GAP : ERBF_DUE;
}

/* A core with a timer defines ERBF_HAS_TIMER and erbf_timer_begin, and calls erbf_tick with the time. */
static inline void erbf_tick(uint32_t now_us);

/* @TIMERS@ */

#ifdef ERBF_HAS_TIMER
#define ERBF_TICKS ((ERBF_FRAME_US + 19999u) / 20000u) /* to a frame: some timers count to little over 20 ms */
#define ERBF_QUEUED (ERBF_FRAME_US < 400u ? 252u : 100000u / ERBF_FRAME_US + 3u) /* frames can wait 100 ms */

/* The timer writes all of it but `tail`. */
static struct {
    erbf_sample_t (*read)(uint8_t channel);
    erbf_sample_t frames[ERBF_QUEUED][ERBF_CHANNELS];
    uint8_t kinds[ERBF_QUEUED];
    uint8_t head, tail;
    uint32_t ticks, last_us;
    bool begun, broken;
} erbf_queue;

static inline void erbf_tick(uint32_t now_us) {
    if (++erbf_queue.ticks < ERBF_TICKS) {
        return;
    }
    const uint32_t waited = erbf_queue.begun ? now_us - erbf_queue.last_us : ERBF_FRAME_US;
    const uint8_t head = erbf_queue.head, next = (uint8_t)((head + 1u) % ERBF_QUEUED);
    erbf_queue.ticks = 0;
    erbf_queue.last_us = now_us;
    erbf_queue.begun = true;
    /* Erasing flash stops the timer, and some timers then catch up in a burst. None of that is on time. */
    const bool late = waited > ERBF_FRAME_US + ERBF_FRAME_US / 2, hurried = waited < ERBF_FRAME_US / 2;
    if (late || (hurried && erbf_queue.broken) || next == __atomic_load_n(&erbf_queue.tail, __ATOMIC_ACQUIRE)) {
        erbf_queue.broken = true;
        return;
    }
    for (uint16_t channel = 0; channel < ERBF_CHANNELS; channel++) {
        erbf_queue.frames[head][channel] = erbf_queue.read((uint8_t)channel);
    }
    erbf_queue.kinds[head] = erbf_queue.broken ? ERBF_DUE_AFTER_GAP : ERBF_DUE;
    erbf_queue.broken = false;
    __atomic_store_n(&erbf_queue.head, next, __ATOMIC_RELEASE);
}

/* From now on the timer calls `read`. False if there is no timer to be had, and frames are then read in the loop. */
static inline bool erbf_start_sampling(erbf_sample_t (*read)(uint8_t channel)) {
    if (ERBF_SLOW_SENSOR) {
        return false;
    }
    for (uint16_t channel = 0; channel < ERBF_CHANNELS; channel++) {
        (void)read((uint8_t)channel); /* A pin's first reading sets it up, which is slow and may allocate. */
    }
    erbf_queue.read = read;
    if (!erbf_timer_begin(ERBF_FRAME_US / ERBF_TICKS)) {
        erbf_queue.read = 0;
    }
    return erbf_queue.read != 0;
}
#else
static inline void erbf_tick(uint32_t) {}

static inline bool erbf_start_sampling(erbf_sample_t (*)(uint8_t)) {
    return false;
}
#endif

/* Takes the timer's oldest frame or, without a timer, reads one if it is due. Returns ERBF_NOT_DUE if there is none. */
template <typename Sample, typename Read> static inline uint8_t erbf_next_frame(Sample *frame, Read read) {
#ifdef ERBF_HAS_TIMER
    if (erbf_queue.read) {
        const uint8_t tail = erbf_queue.tail;
        if (tail == __atomic_load_n(&erbf_queue.head, __ATOMIC_ACQUIRE)) {
            return ERBF_NOT_DUE;
        }
        const uint8_t kind = erbf_queue.kinds[tail];
        for (uint16_t channel = 0; channel < ERBF_CHANNELS; channel++) {
            frame[channel] = erbf_queue.frames[tail][channel];
        }
        __atomic_store_n(&erbf_queue.tail, (uint8_t)((tail + 1u) % ERBF_QUEUED), __ATOMIC_RELEASE);
        return kind;
    }
#endif
    static uint32_t next;
    static bool begun; /* Had `next` an initializer, the compiler would take eight bytes for this. */
    next = begun ? next : micros();
    begun = true;
    const uint8_t due = erbf_frame_due(next);
    for (uint16_t channel = 0; due && channel < ERBF_CHANNELS; channel++) {
        frame[channel] = read((uint8_t)channel);
    }
    if (ERBF_SLOW_SENSOR && due && (int32_t)(micros() - next) > 0) {
        next = micros(); /* The sensor sets the pace. */
    }
    return due;
}

/* Has `read` called on time by the board's timer, where there is one. It must then be fit for an interrupt. */
template <typename Reading> static inline bool erbf_start_timer(Reading (*read)(uint8_t channel)) {
    static Reading (*kept)(uint8_t channel);
    kept = read;
    return erbf_start_sampling([](uint8_t channel) { return ERBF_FROM_READING(channel, kept(channel)); });
}

/* Feeds the model a frame if there is one, and is true when that completes a window. */
template <typename Reading> static inline bool erbf_sense(erbf_t *state, Reading (*read)(uint8_t channel)) {
    erbf_sample_t frame[ERBF_CHANNELS];
    const uint8_t due =
        erbf_next_frame(frame, [read](uint8_t channel) { return ERBF_FROM_READING(channel, read(channel)); });
    if (due == ERBF_NOT_DUE) {
        return false;
    }
    if (due == ERBF_DUE_AFTER_GAP) {
        erbf_skip_gap(state);
    }
    return erbf_watch(state, frame);
}

static inline void erbf_print_class(const erbf_t *state, int label) {
    char name[24];
    Serial.println(erbf_class_name(state, label, name, sizeof name) ? name : "?");
}

#endif
