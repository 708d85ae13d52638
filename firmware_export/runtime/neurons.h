/* The neurons of a VEBF classifier, which are its units. */

/* Where prediction finds its numbers: in RAM, or in flash if the model cannot change. */
#if ERBF_LEARNS
#define ERBF_CACHE(state, name) ((state)->head.name)
#define ERBF_LEARNED(state, name) ((state)->memory.name)
#else
#define ERBF_CACHE(state, name) erbf_fixed_##name
#define ERBF_LEARNED(state, name) erbf_fixed_##name
#endif

static inline int erbf_unit_count(const erbf_t *state) {
#if ERBF_LEARNS
    return state->memory.neurons;
#else
    (void)state;
    return ERBF_NEURONS;
#endif
}

static inline uint8_t erbf_unit_label(const erbf_t *state, int unit) {
#if ERBF_LEARNS
    return state->memory.label[unit];
#else
    (void)state;
    return erbf_rom_u8(erbf_fixed_label + unit);
#endif
}
