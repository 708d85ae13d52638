/* From a point to a decision. A classifier is a set of units, each with a class and a cost for the
 * current point; the cheapest unit wins. */

ERBF_SHARED int erbf_choose(erbf_t *state) {
    int32_t least = ERBF_INT32_MAX, rival = ERBF_INT32_MAX; /* the least cost of any other class */
    int winner = 0;
    for (int unit = 0, units = erbf_unit_count(state); unit < units; unit++) {
        const int32_t cost = erbf_unit_cost(state, unit);
        if (ERBF_HAS_ACTION && cost < rival && erbf_unit_label(state, unit) != erbf_unit_label(state, winner)) {
            rival = cost < least ? least : cost;
        }
        if (cost < least) {
            least = cost;
            winner = unit;
        }
    }
    state->novelty = erbf_unit_novelty(state, winner, least);
    const bool unknown = state->novelty > ERBF_THRESHOLD;
#if ERBF_HAS_ACTION
    erbf_band_act(state, winner, (uint32_t)rival - (uint32_t)least, !unknown);
#endif
    state->nearest = erbf_unit_label(state, winner);
    if (!erbf_faults(state)) { /* A bad channel is no reason to recalibrate. */
        state->drift = (uint16_t)(state->drift + (((unknown ? 65535L : 0) - state->drift) >> ERBF_DRIFT_SHIFT));
    }
    return unknown ? ERBF_UNKNOWN : state->nearest;
}

/* All of a prediction, given a window and fresh caches. Refreshing takes the most stack of anything, so it is kept
 * out of this, which firmware also calls from deep within a save. */
ERBF_INLINE int erbf_decide(erbf_t *state) {
    erbf_head_prepare(state);
    return erbf_choose(state);
}

ERBF_PUBLIC int erbf_predict(erbf_t *state) {
    if (!erbf_take_window(state)) {
        state->novelty = ERBF_NO_WINDOW;
        return ERBF_UNKNOWN;
    }
    erbf_head_refresh(state);
    return erbf_decide(state);
}

ERBF_PUBLIC int erbf_nearest(const erbf_t *state) {
    return state->nearest;
}

ERBF_PUBLIC uint32_t erbf_novelty(const erbf_t *state) {
    return (uint32_t)state->novelty;
}

ERBF_PUBLIC uint8_t erbf_drift(const erbf_t *state) {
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

ERBF_INLINE uint8_t erbf_confidence_when_fresh(erbf_t *state) {
    erbf_head_prepare(state);
    return erbf_nearest_share(state);
}

ERBF_PUBLIC uint8_t erbf_confidence(erbf_t *state) {
    if (state->novelty == ERBF_NO_WINDOW) {
        return 0;
    }
    erbf_head_refresh(state);
    return erbf_confidence_when_fresh(state);
}

ERBF_PUBLIC uint8_t erbf_strength(const erbf_t *state) {
#if ERBF_STRENGTH_SPAN
    if (!state->has_window && state->novelty == ERBF_NO_WINDOW) {
        return 0;
    }
#if ERBF_LEARNS && ERBF_FOLLOWS_LEVEL
    const int32_t quiet = ERBF_STRENGTH_LOW + state->memory.level_shift;
#else
    const int32_t quiet = (int32_t)ERBF_STRENGTH_LOW + ERBF_LEVEL_SHIFT;
#endif
#if ERBF_HAS_FAULTS
    const int32_t level = state->electrodes.amplitude - quiet;
#else
    const int32_t level = erbf_amplitude(state->features) - quiet;
#endif
    return (uint8_t)(level <= 0 ? 0 : level >= ERBF_STRENGTH_SPAN ? 255 : (uint32_t)level * 255 / ERBF_STRENGTH_SPAN);
#else
    (void)state;
    return 0;
#endif
}
