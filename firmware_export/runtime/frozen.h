/* What the classifiers that cannot learn have in common. */

ERBF_INLINE void erbf_head_refresh(const erbf_t *state) {
    (void)state; /* Nothing changes, so nothing is cached. */
}

static inline int erbf_unit_count(const erbf_t *state) {
    (void)state;
    return ERBF_UNITS;
}

static inline uint8_t erbf_unit_label(const erbf_t *state, int unit) {
    (void)state;
    return erbf_rom_u8(erbf_fixed_label + unit);
}

static inline int32_t erbf_unit_cost(const erbf_t *state, int unit) {
    return state->head.cost[unit];
}

static inline int32_t erbf_unit_novelty(const erbf_t *state, int unit, int32_t cost) {
    (void)unit;
    (void)cost;
    return state->head.novelty;
}

ERBF_PUBLIC int32_t erbf_value(const erbf_t *state) {
#ifdef ERBF_VALUE_DECIMALS
    return state->head.cost[0];
#else
    (void)state;
    return 0;
#endif
}
