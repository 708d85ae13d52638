/* Sensor frames, on their way from a timer interrupt to port_sensor_read, which this file defines.
 *
 * The queue covers QUEUE_US, from board.toml: the longest that the firmware may be busy with no frame lost.
 * A port may first define:
 *   FRAMES_BUILT_IN 1 if it samples a 10-bit ADC by itself, unless OWN_SENSOR says that the user
 *                   supplies sensor_read */
#include "model.h"
#include "port.h"
#include "sensor.h"

#ifndef FRAMES_BUILT_IN
#define FRAMES_BUILT_IN 0
#endif

#define HAS_SENSOR ((OWN_SENSOR || FRAMES_BUILT_IN) && ERBF_CHANNELS <= 255)

#if HAS_SENSOR
/* One slot more than the frames that wait: the one being filled. */
#if ERBF_PERIOD_US == 0
#define FRAMES_SLOTS 3
#elif QUEUE_US / ERBF_PERIOD_US < 250
#define FRAMES_SLOTS ((QUEUE_US + ERBF_PERIOD_US - 1) / ERBF_PERIOD_US + 1)
#else
#define FRAMES_SLOTS 252
#endif

static volatile uint8_t frames_head, frames_tail;
/* After an overflow or a miss nothing is queued until the reader has caught up: one gap at a time. */
static volatile bool frames_broken;
static bool frames_follow_gap;

static inline uint8_t frames_after(uint8_t slot) {
    return slot == FRAMES_SLOTS - 1 ? 0 : (uint8_t)(slot + 1);
}
static inline bool frames_empty(void) {
    return frames_head == frames_tail;
}

/* Queues the slot at frames_head, which the caller has filled. */
static inline void frames_commit(void) {
    uint8_t next = frames_after(frames_head);
    if (next == frames_tail) {
        frames_broken = true;
    }
    if (!frames_broken) {
        frames_head = next;
    }
}

#if OWN_SENSOR
#if ERBF_SAMPLE_BYTES == 4
static volatile int32_t frames[FRAMES_SLOTS][ERBF_CHANNELS];
#define FRAMES_NARROW(value) (value)
#else
static volatile int16_t frames[FRAMES_SLOTS][ERBF_CHANNELS];
#define FRAMES_NARROW(value) (int16_t)((value) > 32767 ? 32767 : (value) < -32768 ? -32768 : (value))
#endif
static uint32_t frames_sampled;

static inline void frames_sample(void) {
    int32_t frame[ERBF_CHANNELS];
    sensor_read(frame, ERBF_CHANNELS, frames_sampled);
    frames_sampled = frames_sampled == UINT32_MAX ? 1 : frames_sampled + 1; /* 0 means the start. */
    for (uint8_t i = 0; i < ERBF_CHANNELS; i++) {
        frames[frames_head][i] = FRAMES_NARROW(frame[i]);
    }
    frames_commit();
}

static inline void frames_copy(uint8_t slot, int32_t *frame) {
    for (uint8_t i = 0; i < ERBF_CHANNELS; i++) {
        frame[i] = frames[slot][i];
    }
}
#else
/* Four readings share a byte for their top two bits, which buys an Uno three more frames. */
static volatile struct {
    uint8_t low[ERBF_CHANNELS];
    uint8_t tops[(ERBF_CHANNELS + 3) / 4];
} frames[FRAMES_SLOTS];

/* Call it for each channel in order. */
static inline __attribute__((always_inline)) void frames_put(uint8_t channel, uint16_t count) {
    volatile uint8_t *tops = &frames[frames_head].tops[channel / 4];
    frames[frames_head].low[channel] = (uint8_t)count;
    *tops = (uint8_t)(*tops << 2 | count >> 8);
}

static inline void frames_copy(uint8_t slot, int32_t *frame) {
    uint8_t tops = 0;
    for (uint8_t i = ERBF_CHANNELS; i--; tops >>= 2) {
        if (i == ERBF_CHANNELS - 1 || i % 4 == 3) {
            tops = frames[slot].tops[i / 4];
        }
        frame[i] = (tops & 3) << 8 | frames[slot].low[i];
    }
}
#endif

/* A frame fell due and could not be taken. */
static inline void frames_miss(void) {
    frames_broken = true;
}

uint8_t port_sensor_read(int32_t *frame) {
    uint8_t result = PORT_NO_FRAME;
    if (!frames_empty()) {
        result = frames_follow_gap ? PORT_FRAME_AFTER_GAP : PORT_FRAME;
        frames_follow_gap = false;
        frames_copy(frames_tail, frame);
        frames_tail = frames_after(frames_tail);
    }
    if (frames_broken && frames_empty()) {
        frames_follow_gap = true;
        frames_broken = false;
    }
    return result;
}
#else
static inline bool frames_empty(void) {
    return true;
}
static inline void frames_sample(void) {}
static inline void frames_miss(void) {}

uint8_t port_sensor_read(int32_t *frame) {
    (void)frame;
    return PORT_NO_FRAME;
}
#endif

static inline bool frames_suit(uint8_t channels, uint32_t period_us) {
    return HAS_SENSOR && channels == (uint8_t)ERBF_CHANNELS && period_us > 0;
}
