/* What a muscle sensor's stream works out, joined up. A model may lack any of these stages:
 *
 *     features -> faults -> repair -> turn -> projection -> follower -> adapter -> classifier -> action */

#if ERBF_HAS_FAULTS
/* True if more channels are bad than can be done without. */
static inline bool erbf_barred(const erbf_t *state) {
    return state->electrodes.bad > (state->frozen ? 0 : ERBF_SPARE_CHANNELS);
}

/* The regressions are those of the band as trained, so a ring's features are put in that order for them. */
ERBF_SHARED void erbf_repair_window(const erbf_t *state, int16_t *repaired) {
    ERBF_UNROLL_BY(8)
    for (int i = 0; i < ERBF_FEATURE_STRIDE; i++) {
        ((volatile int16_t *)repaired)[i] = state->features[i]; /* volatile: no call to memcpy */
    }
#if ERBF_HAS_RING
    const int turn = erbf_nearest_whole(state->follower.cycle.turn);
    int16_t ordered[ERBF_FEATURE_STRIDE] ERBF_ALIGNED;
    const uint32_t bad = erbf_turn_channels(state->electrodes.faults, turn);
    erbf_turn_features(state->features, turn, ordered);
    erbf_repair_channels(ordered, bad);
    const int16_t *spoiled = erbf_spoiled;
    for (uint32_t left = bad; left; left >>= 1) {
        for (int i = 0; left & 1 && i < ERBF_SPOILED; i++) {
            const unsigned at = (unsigned)erbf_rom_i16(spoiled + i), kind = at / ERBF_CHANNELS;
            const int lane = erbf_source_lane(turn, erbf_rom_u8(erbf_spans + kind), (int)(at - kind * ERBF_CHANNELS));
            repaired[kind * ERBF_CHANNELS + (unsigned)lane] = ordered[at];
        }
        spoiled += ERBF_SPOILED;
    }
#else
    erbf_repair_channels(repaired, state->electrodes.faults);
#endif
}
#endif

#if ERBF_LEARNS
#define ERBF_LEARNED_TURN(state) ((state)->memory.turn)
#else
#define ERBF_LEARNED_TURN(state) ERBF_EXPORTED_TURN
#endif

#if ERBF_HAS_ACTION
ERBF_SHARED void erbf_band_restart(erbf_t *state) {
    erbf_clear(&state->action, sizeof state->action);
#if ERBF_HAS_RING
    erbf_clear(&state->follower.cycle, sizeof state->follower.cycle);
    state->follower.cycle.turn = ERBF_LEARNED_TURN(state);
    erbf_copy(state->follower.point, state->point, sizeof state->point);
#endif
#if ERBF_ADAPTS
    erbf_clear(&state->adapter, sizeof state->adapter);
    erbf_copy(state->adapter.point, state->point, sizeof state->point);
#endif
}

/* All that needs the window's own features. It stands apart from the follower, so that their stacks do not add up. */
ERBF_SHARED void erbf_project_window(erbf_t *state) {
    const int16_t *features = state->features;
    bool sound = true;
#if ERBF_HAS_FAULTS
    erbf_electrodes_t *electrodes = &state->electrodes;
    int16_t repaired[ERBF_FEATURE_STRIDE] ERBF_ALIGNED;
    erbf_find_faults(electrodes, features);
    if (electrodes->bad && !erbf_barred(state)) {
        erbf_repair_window(state, repaired);
        features = repaired;
    }
    electrodes->amplitude = erbf_amplitude(features);
    sound = !electrodes->suspect && electrodes->bad < 2; /* Two repairs leave no time to follow in. */
#endif
#if ERBF_HAS_RING
    erbf_project_turned(features, state->follower.cycle.turn, state->point);
    if (sound && !state->frozen) {
        erbf_gather(state, features);
    } else {
        state->follower.cycle.held = 0;
    }
#else
    (void)sound;
    erbf_project_features(features, state->point);
#endif
}

ERBF_SHARED void erbf_band_project(erbf_t *state) {
    erbf_project_window(state);
    const int16_t *point = state->point;
#if ERBF_HAS_FAULTS
    const int bad = state->electrodes.bad;
    const bool suspect = state->electrodes.suspect;
#else
    const int bad = 0;
    const bool suspect = false;
#endif
#if ERBF_HAS_RING
    if (state->frozen) {
        erbf_copy_point(state->follower.point, point);
    } else {
        erbf_follow(state, bad);
    }
    /* A band that sits where it was is better served by adapting alone. */
    point = state->follower.cycle.displaced ? state->follower.point : point;
#endif
#if ERBF_ADAPTS
    if (bad || state->frozen) { /* A repair takes the time that adapting would. */
        erbf_copy_point(state->adapter.point, point);
    } else {
        erbf_adapt(state, point, !suspect);
    }
#endif
    state->action.due = true;
    /* Not every model needs these. */
    (void)point;
    (void)bad;
    (void)suspect;
}

/* Counts a decision toward the action, once for each window. */
static inline void erbf_band_act(erbf_t *state, int unit, uint32_t lead, bool trusted) {
    bool wary = false, barred = false;
#if ERBF_HAS_FAULTS
    trusted = trusted && !state->electrodes.suspect;
    barred = erbf_barred(state);
#endif
#if ERBF_HAS_RING
    trusted = trusted && !state->follower.cycle.doubt;
    wary = state->follower.cycle.wary;
#endif
    if (state->action.due) {
        state->action.due = false;
        erbf_act(state, unit, lead, trusted, wary, barred);
    }
}
#endif

ERBF_PUBLIC uint8_t erbf_speed(const erbf_t *state) {
#if ERBF_HAS_ACTION
    return state->action.speed;
#else
    (void)state;
    return 0;
#endif
}

ERBF_PUBLIC int erbf_action(const erbf_t *state) {
#if ERBF_HAS_ACTION
    return state->action.speed ? state->action.gesture - 1 : ERBF_NO_ACTION;
#else
    (void)state;
    return ERBF_NO_ACTION;
#endif
}

ERBF_PUBLIC uint32_t erbf_faults(const erbf_t *state) {
#if ERBF_HAS_FAULTS
    return state->electrodes.faults;
#else
    (void)state;
    return 0;
#endif
}

ERBF_PUBLIC void erbf_freeze(erbf_t *state, bool frozen) {
#if ERBF_HAS_FAULTS || ERBF_HAS_RING || ERBF_ADAPTS
    if (frozen != state->frozen) {
        state->frozen = frozen;
        erbf_band_restart(state);
    }
#elif defined(ERBF_AIR_CALM)
    state->front.frozen = frozen;
#else
    (void)state;
    (void)frozen;
#endif
}

ERBF_PUBLIC int erbf_turn(const erbf_t *state) {
#if ERBF_HAS_RING
    const int quarters = state->follower.cycle.turn % ERBF_UPRIGHT_TURNS;
    return 2 * quarters > ERBF_UPRIGHT_TURNS ? quarters - ERBF_UPRIGHT_TURNS : quarters;
#else
    (void)state;
    return 0;
#endif
}

ERBF_PUBLIC bool erbf_mirrored(const erbf_t *state) {
#if ERBF_HAS_RING
    return state->follower.cycle.turn >= ERBF_UPRIGHT_TURNS;
#else
    (void)state;
    return false;
#endif
}

#if ERBF_LEARNS
ERBF_PUBLIC_SHARED bool erbf_align(erbf_t *state, int label) {
#if ERBF_HAS_RING
    return erbf_turn_to(state, label);
#else
    (void)state;
    (void)label;
    return false;
#endif
}
#endif
