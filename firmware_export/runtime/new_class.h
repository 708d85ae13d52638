/* How strange a point is to a class that was taught after training.
 *
 * Such a class has no say in the shared covariance, so it carries its own spread: it is taught as two neurons, and
 * holds the line through them. It may also come from a sensor that has drifted, so its novelty rises steeply beyond
 * a width, which is the greater the further apart they are. A gesture needs none of this. */

#if ERBF_LEARNS || ERBF_HAS_PARTNERS
#define ERBF_MOST_EXCESS 0x400000L /* times the steepness, it is 2^29 */

/* The nearest other neuron of a new class. Any other neuron is its own partner. */
static inline int erbf_partner(const erbf_t *state, int neuron) {
#if ERBF_LEARNS
    const erbf_memory_t *memory = &state->memory;
    int32_t least = ERBF_FAR + 1;
    int partner = neuron;
    for (int n = 0; n < memory->neurons && erbf_is_new(memory, memory->label[neuron]); n++) {
        const int32_t distance = erbf_distance(memory->centre[n], memory->centre[neuron], false);
        if (n != neuron && memory->label[n] == memory->label[neuron] && distance < least) {
            least = distance;
            partner = n;
        }
    }
    return partner;
#else
    (void)state;
    return erbf_rom_u8(erbf_fixed_partner + neuron);
#endif
}

/* One entry of the whitened way between two neurons. It fits 16 bits. */
ERBF_SHARED int32_t erbf_way(const erbf_t *state, int from, int to, int i) {
    (void)state;
    return (int32_t)erbf_get_i16(ERBF_CACHE(state, white_centre)[to] + i, !ERBF_LEARNS) -
           erbf_get_i16(ERBF_CACHE(state, white_centre)[from] + i, !ERBF_LEARNS);
}

/* For the point in `white`, which is within ERBF_FAR of the neuron. */
ERBF_SHARED int32_t erbf_new_class_novelty(erbf_t *state, int neuron, int partner) {
    static const int16_t origin[ERBF_STRIDE] ERBF_ROM = {0};
    int16_t *residual = state->head.white;
    uint32_t product = 0, size = 0; /* Below ERBF_FAR, both vectors are shorter than 2^15, so their product fits. */
    erbf_subtract(residual, residual, ERBF_CACHE(state, white_centre)[neuron], !ERBF_LEARNS);
    for (int i = 0; i < ERBF_DIMS && size < (uint32_t)ERBF_FAR; i++) {
        const int32_t way = erbf_way(state, neuron, partner, i);
        product += (uint32_t)(way * residual[i]);
        size += (uint32_t)(way * way);
    }
    const int32_t along = size < (uint32_t)ERBF_FAR ? (int32_t)product : 0, most = ERBF_LINE_REACH * ERBF_ONE_Q14;
    int32_t share = along ? erbf_exp2(ERBF_Q16(14) + erbf_log2(erbf_abs(along)) - erbf_log2(size)) : 0;
    share = (share < most ? share : most) * (along < 0 ? -1 : 1);
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t part = (erbf_way(state, neuron, partner, i) * share + ERBF_HALF_Q14) >> 14;
        residual[i] = (int16_t)erbf_clamp(residual[i] - part, ERBF_POINT_BITS);
    }
    const int32_t thickness = (int32_t)(size / ERBF_SLENDERNESS);
    const int32_t across = erbf_distance(residual, origin, true);
    const int32_t excess = across - ERBF_LINE_WIDTH - (thickness < ERBF_THICKEST ? thickness : ERBF_THICKEST);
    const int32_t novelty = across + (excess < 0                  ? 0
                                      : excess < ERBF_MOST_EXCESS ? excess
                                                                  : ERBF_MOST_EXCESS) *
                                         ERBF_STEEPNESS;
    return novelty < ERBF_FAR ? novelty : ERBF_FAR;
}
#endif
