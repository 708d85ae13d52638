/* Prediction with a VEBF classifier. Its units are neurons, and a unit's cost is the point's squared
 * Mahalanobis distance under that neuron's covariance. */

#define ERBF_LN2 710 /* in Q10 */

/* The point to classify. Lessons learn the one that neither following nor adapting has moved. */
#if ERBF_HAS_RING
#define ERBF_FOLLOWED(state) ((state)->follower.point)
#else
#define ERBF_FOLLOWED(state) ((state)->point)
#endif
#if ERBF_ADAPTS
#define ERBF_SEEN(state) ((state)->adapter.point)
#else
#define ERBF_SEEN(state) ERBF_FOLLOWED(state)
#endif

ERBF_INLINE void erbf_whiten_shared(const erbf_t *state, const int16_t *vector, int16_t *white) {
    (void)state;
    erbf_whiten(ERBF_CACHE(state, gain)[0], ERBF_CACHE(state, mix)[0], vector, white, ERBF_DIMS);
}

#if ERBF_LEARNS
ERBF_SHARED void erbf_refresh(erbf_t *state) {
    const erbf_memory_t *memory = &state->memory;
    erbf_head_t *head = &state->head;
    erbf_factor(state, 0);
    for (int n = 0; n < memory->neurons; n++) {
        erbf_whiten_shared(state, memory->centre[n], head->white_centre[n]);
#if ERBF_HAS_BIAS
        int32_t octaves = ERBF_PRIORS ? -2 * erbf_log2(memory->count[n]) : 0;
#if ERBF_OWN_PRIOR
        octaves += erbf_factor(state, 1 + n);
#endif
        head->bias[n] = erbf_scale(octaves, ERBF_LN2);
#endif
    }
#if ERBF_EFFORT_STEPS
    for (int i = 0; i < ERBF_DIMS; i++) {
        ((volatile int16_t *)head->white_effort)[i] = erbf_rom_i16(erbf_effort + i);
    }
    erbf_whiten_shared(state, head->white_effort, head->white_effort);
    head->effort_size[0] = erbf_dot(0, head->white_effort, false, head->white_effort, ERBF_STRIDE);
#endif
    head->fresh = true;
}
#endif

/* Brings the caches up to date with the memory. */
ERBF_INLINE void erbf_head_refresh(erbf_t *state) {
#if ERBF_LEARNS
    if (!state->head.fresh) {
        erbf_refresh(state);
    }
#else
    (void)state;
#endif
}

static inline void erbf_head_prepare(erbf_t *state) {
    erbf_whiten_shared(state, ERBF_SEEN(state), state->head.white);
}

#if ERBF_SHAPED
/* The squared distance under the shape that the unit's class had in training. The last shape, a sphere, is for taught
 * classes. Each is a lower triangle, in rows of even length whose weights sum to less than 2^17. */
ERBF_SHARED int32_t erbf_shaped_distance(const erbf_t *state, int unit) {
#if ERBF_LEARNS
    const uint8_t trained = state->memory.name_index[state->memory.label[unit]];
    const int16_t *weights = erbf_shapes[trained < ERBF_TRAINED_CLASSES ? trained : ERBF_TRAINED_CLASSES];
#else
    const int16_t *weights = erbf_shapes[erbf_rom_u8(erbf_fixed_shape + unit)];
#endif
    int16_t residual[ERBF_STRIDE] ERBF_ALIGNED;
    uint32_t sum = 0, seen = 0; /* Each term is at most 2^28, so the sum cannot pass ERBF_FAR unseen. */
    erbf_subtract(residual, state->head.white, ERBF_CACHE(state, white_centre)[unit], !ERBF_LEARNS);
    ERBF_UNROLL_BY(16)
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int length = i / 2 * 2 + 2;
        const int32_t shaped =
            erbf_clamp(erbf_dot(0, weights, true, residual, length) >> ERBF_SHAPE_BITS, ERBF_POINT_BITS);
        seen |= sum += (uint32_t)(shaped * shaped);
        weights += length;
    }
    return seen >= (uint32_t)ERBF_FAR ? ERBF_FAR : (int32_t)sum;
}
#endif

ERBF_INLINE int32_t erbf_unit_cost(const erbf_t *state, int unit) {
#if ERBF_OWN_PRIOR
    static const int16_t origin[ERBF_STRIDE] ERBF_ROM = {0};
    int16_t residual[ERBF_STRIDE] ERBF_ALIGNED;
    erbf_subtract(residual, ERBF_SEEN(state), ERBF_LEARNED(state, centre)[unit], !ERBF_LEARNS);
    erbf_whiten(ERBF_CACHE(state, gain)[1 + unit], ERBF_CACHE(state, mix)[1 + unit], residual, residual, ERBF_DIMS);
    int32_t cost = erbf_distance(residual, origin, true);
#elif ERBF_SHAPED
    int32_t cost = erbf_shaped_distance(state, unit);
#else
    int32_t cost = erbf_distance(state->head.white, ERBF_CACHE(state, white_centre)[unit], !ERBF_LEARNS);
#endif
#if ERBF_HAS_BIAS
    cost += erbf_get_i32(ERBF_CACHE(state, bias) + unit, !ERBF_LEARNS);
#endif
    return cost;
}

/* The winner's squared distance under the shared covariance. A firmer contraction of a known gesture is not
 * strange, so for EMG the point is weakened step by step for as long as that brings it closer. */
static inline int32_t erbf_unit_novelty(erbf_t *state, int unit, int32_t cost) {
    int16_t *white = state->head.white;
    const int16_t *centre = ERBF_CACHE(state, white_centre)[unit];
    if (ERBF_ADAPTS) { /* Adapting picks among the classes, but must not make a stranger familiar. */
        erbf_whiten_shared(state, ERBF_FOLLOWED(state), white);
    }
    int32_t novelty = ERBF_HAS_BIAS || ERBF_ADAPTS || ERBF_SHAPED ? erbf_distance(white, centre, !ERBF_LEARNS) : cost;
#if ERBF_EFFORT_STEPS
    if (novelty == ERBF_FAR) {
        return novelty;
    }
    /* A step e takes 2 r.e - e.e off the residual's r.r, and each further step 2 e.e less than that.
     * A fall below zero wraps to more than any novelty. */
    const uint32_t step_squared = (uint32_t)erbf_get_i32(ERBF_CACHE(state, effort_size), !ERBF_LEARNS);
    erbf_subtract(white, white, centre, !ERBF_LEARNS);
    uint32_t fall =
        2 * (uint32_t)erbf_dot(0, ERBF_CACHE(state, white_effort), !ERBF_LEARNS, white, ERBF_STRIDE) - step_squared;
    for (int step = 0; step < ERBF_EFFORT_STEPS && fall <= (uint32_t)novelty; step++) {
        novelty -= (int32_t)fall;
        fall -= 2 * step_squared;
    }
#elif ERBF_LEARNS || ERBF_HAS_PARTNERS
    const int partner = erbf_partner(state, unit);
    if (partner != unit && novelty < ERBF_FAR) {
        novelty = erbf_new_class_novelty(state, unit, partner);
    }
#endif
    /* A centre of n samples is itself off, which adds an nth to the squared distance of its own class. */
    const int16_t count = erbf_get_i16((const int16_t *)ERBF_LEARNED(state, count) + unit, !ERBF_LEARNS);
    return count < ERBF_FEW_SAMPLES && novelty < ERBF_FAR ? novelty - novelty / (count + 1) : novelty;
}

ERBF_PUBLIC int32_t erbf_value(const erbf_t *state) {
    (void)state;
    return 0; /* Only a regression model has a value. */
}
