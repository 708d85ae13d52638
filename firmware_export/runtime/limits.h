/* Telling a lesson from a broken sensor. A channel's reading is its amplitude in a window, or its level. */

#if ERBF_LEARNS
#define ERBF_STUCK_REPEATS 6 /* of a restless channel's first reading */
#define ERBF_HAS_CHANGED 255 /* in `repeats` */

static inline int32_t erbf_reading(const int16_t *features, int channel) {
    const int16_t *lanes = features + ERBF_READING_FIRST + channel * ERBF_READING_LANES;
    int32_t loudest = lanes[0];
    for (int lane = 1; lane < ERBF_READING_LANES; lane++) {
        loudest = loudest < lanes[lane] ? lanes[lane] : loudest;
    }
    return ERBF_READING_RELATIVE ? loudest + features[channel] : loudest;
}

/* Too large either way, or too near zero. */
static inline bool erbf_out_of_limits(const int16_t *edges, int32_t reading) {
    return reading <= erbf_rom_i16(edges) || reading >= erbf_rom_i16(edges + 3) ||
           (reading > erbf_rom_i16(edges + 1) && reading < erbf_rom_i16(edges + 2));
}

/* Drift moves many channels. This is the one that is far from training while all the others are near, or -1. */
static inline int erbf_lone_channel(const int16_t *features) {
    int lone = -1;
#if ERBF_HAS_LONE_EDGES
    for (int channel = 0, off = 0; channel < ERBF_CHANNELS; channel++) {
        const int32_t reading = erbf_reading(features, channel);
        if (erbf_out_of_limits(erbf_lone_edges[channel] + 4, reading)) {
            lone = !off++ && erbf_out_of_limits(erbf_lone_edges[channel], reading) ? channel : -1;
        }
    }
#else
    (void)features;
#endif
    return lone;
}

#if defined(ERBF_SEGMENTS)
/* True for a sniff that never leaves its baseline. */
static inline bool erbf_stuck(const erbf_lesson_t *lesson, const int16_t *features, int channel) {
    (void)lesson;
    for (int at = channel + ERBF_CHANNELS; at < ERBF_FEATURES; at += ERBF_CHANNELS) {
        if (features[at] != (ERBF_RELATIVE ? 0 : features[channel])) {
            return false;
        }
    }
    return true;
}
#elif ERBF_WATCHES_REPEATS
/* True for a reading that has never changed in this lesson. */
static inline bool erbf_stuck(erbf_lesson_t *lesson, const int16_t *features, int channel) {
    const uint8_t reading = (uint8_t)erbf_reading(features, channel);
    uint8_t *repeats = lesson->repeats + channel;
    if (!lesson->windows) {
        lesson->first[channel] = reading;
    } else if (reading != lesson->first[channel]) {
        *repeats = ERBF_HAS_CHANGED;
    } else if (*repeats < ERBF_STUCK_REPEATS) {
        ++*repeats;
    }
    return *repeats == ERBF_STUCK_REPEATS;
}
#endif

static inline bool erbf_struck_out(const erbf_lesson_t *lesson) {
    return ERBF_STRIKE_LIMIT != 0 && lesson->strikes == ERBF_STRIKE_LIMIT;
}

/* In a stream, a window with a wrong reading is a strike, and a healthy one takes a strike back. */
ERBF_SHARED void erbf_count_strikes(erbf_t *state, int label) {
    erbf_lesson_t *lesson = &state->lesson;
    const int16_t *features = state->features;
    /* A sniff's readings are baselines. Otherwise, a taught class may really move one channel alone. */
#ifdef ERBF_SEGMENTS
    const bool judged = true;
    (void)label;
#else
    const bool judged = !erbf_is_taught(&state->memory, label);
#endif
    const int lone = judged ? erbf_lone_channel(features) : -1;
    bool healthy = true;
    if (erbf_struck_out(lesson)) {
        return;
    }
    for (int channel = ERBF_CHANNELS - 1; channel >= 0; channel--) {
        bool wrong =
            channel == lone || erbf_out_of_limits(erbf_reading_edges[channel], erbf_reading(features, channel));
#if ERBF_HAS_FAULTS /* The electrode looks bad beside the others, or still counts as bad. */
        wrong = wrong || (judged && state->electrodes.count[channel]);
#endif
#if defined(ERBF_SEGMENTS) || ERBF_WATCHES_REPEATS
        wrong = (erbf_stuck(lesson, features, channel) && erbf_rom_u8(erbf_restless + channel)) || wrong;
#endif
        if (wrong) {
            lesson->suspect = (int16_t)channel;
            healthy = false;
        }
    }
    if (ERBF_STRIKE_LIMIT) {
        lesson->strikes = (uint8_t)(healthy ? lesson->strikes - (lesson->strikes > 0) : lesson->strikes + 1);
    }
    if (lesson->windows == 0xFFFFu) {
        lesson->windows /= 2;
        lesson->wrong /= 2;
    }
    lesson->windows++;
    lesson->wrong = (uint16_t)(lesson->wrong + !healthy);
}

/* A lesson is broken if it has struck out, or if most of it is wrong. */
ERBF_PUBLIC int erbf_broken_channel(const erbf_t *state) {
    const erbf_lesson_t *lesson = &state->lesson;
    return erbf_struck_out(lesson) || lesson->wrong > lesson->windows / 2 ? lesson->suspect : -1;
}
#endif
