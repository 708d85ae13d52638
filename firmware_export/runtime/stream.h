/* From frames to a point. With ERBF_INTERRUPTS, the public functions here are those of the next part instead. */

#define ERBF_NO_WINDOW ERBF_INT32_MAX /* as a novelty: there was nothing to decide on */

static inline void erbf_front_restart(erbf_front_t *front) {
#ifdef ERBF_AIR_CALM
    erbf_clear(front, offsetof(erbf_front_t, frozen));
#else
    erbf_clear(front, sizeof *front);
#endif
    erbf_front_start(front);
}

/* After a gap the air may not be clean, so a slow sensor cannot simply start again as the others do. */
#if defined(ERBF_SEGMENTS) || defined(ERBF_BASELINE_FRAMES)
#define ERBF_GAP_RESTARTS 0
#else
#define ERBF_GAP_RESTARTS 1
#endif

static inline void erbf_front_gap(erbf_front_t *front) {
#if defined(ERBF_SEGMENTS)
    front->spoiled = front->part || front->frames;
#ifdef ERBF_LEAD_TICKS
    erbf_clear(&front->watcher, sizeof front->watcher);
#endif
#elif defined(ERBF_BASELINE_FRAMES)
    erbf_clear(&front->window, sizeof front->window);
    erbf_front_start(front);
#else
    (void)front;
#endif
}

static inline bool erbf_front_idle(const erbf_front_t *front) {
#if defined(ERBF_SEGMENTS)
    return front->part > ERBF_SEGMENTS;
#else
    (void)front;
    return false;
#endif
}

/* The trainer scales the weights so that no features can take a sum past 31 bits. */
static inline void erbf_project_features(const int16_t *features, int16_t *point) {
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t sum =
            erbf_dot(erbf_rom_i32(erbf_projection_bias + i), erbf_projection[i], true, features, ERBF_FEATURE_STRIDE);
        point[i] = (int16_t)erbf_clamp(sum >> ERBF_PROJECTION_SHIFT, ERBF_POINT_BITS);
    }
}

/* What `strength` is made of. */
static inline int32_t erbf_amplitude(const int16_t *features) {
    int32_t sum = 0;
    for (int channel = 0; ERBF_STRENGTH_SPAN && channel < ERBF_CHANNELS; channel++) {
        sum += features[ERBF_STRENGTH_FIRST + channel];
    }
    return sum;
}

#if ERBF_HAS_ACTION
/* A muscle sensor has more to do for each window, which needs the classifier and so comes later. */
ERBF_SHARED void erbf_band_project(erbf_t *state);
/* Drops the action under way and all that following has found. Call it whenever the memory changes. */
ERBF_SHARED void erbf_band_restart(erbf_t *state);
#else
ERBF_SHARED void erbf_band_project(erbf_t *state) {
    erbf_project_features(state->features, state->point);
}

ERBF_INLINE void erbf_band_restart(const erbf_t *state) {
    (void)state;
}
#endif

/* Forgets all that the stream has worked out. */
static inline void erbf_stream_restart(erbf_t *state) {
#if ERBF_HAS_FAULTS
    erbf_clear(&state->electrodes, sizeof state->electrodes);
#endif
    erbf_band_restart(state);
}

/* Whether the sniff that has just run its time lost frames. */
static inline bool erbf_front_void(const erbf_front_t *front) {
#if defined(ERBF_SEGMENTS)
    return front->spoiled;
#else
    (void)front;
    return false;
#endif
}

/* Takes up new features. */
ERBF_INLINE void erbf_project(erbf_t *state) {
    erbf_band_project(state);
    state->has_window = true;
}

ERBF_PUBLIC void erbf_init(erbf_t *state) {
    erbf_clear(state, sizeof *state);
    erbf_front_start(&state->front);
    state->novelty = ERBF_NO_WINDOW;
#if ERBF_LEARNS
    erbf_reset(state);
#else
    erbf_band_restart(state);
#endif
}

ERBF_PUBLIC void erbf_rezero(erbf_t *state) {
    erbf_restart(state);
}

#ifndef ERBF_INTERRUPTS
ERBF_PUBLIC void erbf_restart(erbf_t *state) {
    erbf_front_restart(&state->front);
    state->has_window = false;
    erbf_stream_restart(state);
}

ERBF_PUBLIC void erbf_skip_gap(erbf_t *state) {
    if (ERBF_GAP_RESTARTS) {
        erbf_front_restart(&state->front);
        state->has_window = false;
    } else {
        erbf_front_gap(&state->front);
    }
}

ERBF_PUBLIC bool erbf_idle(const erbf_t *state) {
    return erbf_front_idle(&state->front);
}

ERBF_PUBLIC_SHARED bool erbf_push_block(erbf_t *state, const erbf_sample_t *frames, uint16_t count) {
    if (!erbf_front_push(&state->front, frames, count, state->features)) {
        return false;
    }
    erbf_project(state);
    state->has_window = !erbf_front_void(&state->front);
    return true;
}

ERBF_PUBLIC_SHARED bool erbf_push(erbf_t *state, const erbf_sample_t *frame) {
    if (!erbf_front_push(&state->front, frame, 1, state->features)) {
        return false;
    }
    erbf_project(state);
    state->has_window = !erbf_front_void(&state->front);
    return true;
}

/* True if state->features and state->point hold a window, which is then the newest. */
ERBF_INLINE bool erbf_take_window(const erbf_t *state) {
    return state->has_window;
}
#endif
