/* From frames to a decision. A classifier is a set of units, each with a class and a cost for the
 * current point; the cheapest unit wins. */

/* Starts a new recording or sniff, and keeps what was learned. */
static inline void erbf_restart(erbf_t *state) {
    erbf_clear(&state->front, sizeof state->front);
    erbf_front_start(&state->front);
    state->has_window = false;
}

/* Takes an e-nose's baseline again from the next frames. Call it in clean air. */
static inline void erbf_rezero(erbf_t *state) {
    erbf_restart(state);
}

/* Call it when frames were lost, so that no window spans the gap. The air may not be clean now, so a sliding
 * e-nose keeps its baseline, and a sniff that has begun is void. */
static inline void erbf_skip_gap(erbf_t *state) {
#if defined(ERBF_SEGMENTS)
    state->front.spoiled = state->front.part || state->front.frames;
#elif defined(ERBF_BASELINE_FRAMES)
    erbf_clear(&state->front.window, sizeof state->front.window);
    erbf_front_start(&state->front);
#else
    erbf_restart(state);
#endif
}

/* True once a sniff has run its time. Frames are then ignored until erbf_restart. */
static inline bool erbf_idle(const erbf_t *state) {
#if defined(ERBF_SEGMENTS)
    return state->front.part > ERBF_SEGMENTS;
#else
    (void)state;
    return false;
#endif
}

static inline void erbf_init(erbf_t *state) {
    erbf_clear(state, sizeof *state);
    erbf_restart(state);
#if ERBF_LEARNS
    erbf_reset(state);
#endif
}

/* The trainer scales the weights so that no features can take a sum past 31 bits. */
ERBF_SHARED void erbf_project(erbf_t *state) {
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t sum = erbf_dot(erbf_rom_i32(erbf_projection_bias + i), erbf_projection[i], true, state->features,
                                     ERBF_FEATURE_STRIDE);
        state->point[i] = (int16_t)erbf_clamp(sum >> ERBF_PROJECTION_SHIFT, ERBF_POINT_BITS);
    }
    state->has_window = true;
}

/* Takes up to ERBF_HOP interleaved frames. True if they complete a window. */
ERBF_SHARED bool erbf_push_block(erbf_t *state, const erbf_sample_t *frames, uint16_t count) {
    if (!erbf_front_push(&state->front, frames, count, state->features)) {
        return false;
    }
    erbf_project(state);
    return true;
}

/* Takes one frame. True if it completes a window. */
ERBF_SHARED bool erbf_push(erbf_t *state, const erbf_sample_t *frame) {
    if (!erbf_front_push(&state->front, frame, 1, state->features)) {
        return false;
    }
    erbf_project(state);
    return true;
}

ERBF_SHARED int erbf_choose(erbf_t *state) {
    int32_t least = ERBF_INT32_MAX;
    int winner = 0;
    for (int unit = 0, units = erbf_unit_count(state); unit < units; unit++) {
        const int32_t cost = erbf_unit_cost(state, unit);
        if (cost < least) {
            least = cost;
            winner = unit;
        }
    }
    state->nearest = erbf_unit_label(state, winner);
    state->novelty = erbf_unit_novelty(state, winner, least);
    const bool unknown = state->novelty > ERBF_THRESHOLD;
    state->drift = (uint16_t)(state->drift + (((unknown ? 65535L : 0) - state->drift) >> ERBF_DRIFT_SHIFT));
    return unknown ? ERBF_UNKNOWN : state->nearest;
}

/* The class of the last window, or ERBF_UNKNOWN if it is too strange or there is no window yet.
 * Preparing can take the most stack of anything, so it is called from outside the function that does the work. */
static inline int erbf_predict(erbf_t *state) {
    if (!state->has_window) {
        return ERBF_UNKNOWN;
    }
    erbf_head_prepare(state);
    return erbf_choose(state);
}

/* The rest describe the last erbf_predict. */

/* The best class, even if the window was unknown. */
static inline int erbf_nearest(const erbf_t *state) {
    return state->nearest;
}

/* How strange the window was, in 1024ths. Above ERBF_THRESHOLD it is unknown. */
static inline uint32_t erbf_novelty(const erbf_t *state) {
    return (uint32_t)state->novelty;
}

/* The share of recent decisions that were unknown, 0 to 255. Above ERBF_DRIFT_ALARM, recalibrate. */
static inline uint8_t erbf_drift(const erbf_t *state) {
    return (uint8_t)(state->drift >> 8);
}

#define ERBF_NEGLIGIBLE 0x200000UL /* a cost this far above the least has no share, and would overflow */

ERBF_SHARED uint8_t erbf_nearest_share(const erbf_t *state) {
    const int units = erbf_unit_count(state);
    int32_t least = ERBF_INT32_MAX;
    uint32_t mine = 0, all = 0; /* At most 1,024 units of at most 2^13 each. */
    for (int pass = 0; pass < 2; pass++) {
        for (int unit = 0; unit < units; unit++) {
            const int32_t cost = erbf_unit_cost(state, unit);
            if (cost < least) {
                least = cost;
            }
            const uint32_t excess = (uint32_t)cost - (uint32_t)least;
            if (pass == 0 || excess >= ERBF_NEGLIGIBLE) {
                continue;
            }
            const uint32_t odds = (uint32_t)erbf_exp2(ERBF_Q16(13) - (int32_t)(excess * ERBF_SHARPNESS >> 2));
            all += odds;
            if (erbf_unit_label(state, unit) == state->nearest) {
                mine += odds;
            }
        }
    }
    return (uint8_t)(all ? (255 * mine + all / 2) / all : 0);
}

/* The chance, 0 to 255, that the nearest class is right if the window is of a known class at all. */
static inline uint8_t erbf_confidence(erbf_t *state) {
    erbf_head_prepare(state);
    return erbf_nearest_share(state);
}

/* How firm the contraction is: 0 at the weakest level in training and 255 at the firmest. EMG only. */
static inline uint8_t erbf_strength(const erbf_t *state) {
#if ERBF_STRENGTH_SPAN
    int32_t level = -(ERBF_STRENGTH_LOW);
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        level += state->features[ERBF_STRENGTH_FIRST + channel];
    }
    return (uint8_t)(level <= 0 ? 0 : level >= ERBF_STRENGTH_SPAN ? 255 : (uint32_t)level * 255 / ERBF_STRENGTH_SPAN);
#else
    (void)state;
    return 0;
#endif
}
