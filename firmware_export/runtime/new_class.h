/* How strange a point is to a class that was taught after training.
 *
 * Such a class has no say in the shared covariance, so it carries its own spread: it is taught as two neurons, and
 * holds the line through them. It may also come from a sensor that has drifted, so a point must be close to that line,
 * or else close to a neuron along each direction in which two classes differ. A gesture needs none of this. */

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

/* The product of that way and the residual in `white`, or 0 if the way is too long. `size` gets its squared length.
 * Both vectors are shorter than about 2^15, so the product fits. */
ERBF_SHARED int32_t erbf_along(const erbf_t *state, int from, int to, uint32_t *size) {
    uint32_t product = 0;
    *size = 0;
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t way = erbf_way(state, from, to, i);
        product += (uint32_t)(way * state->head.white[i]);
        *size += (uint32_t)(way * way);
        if (*size >= (uint32_t)ERBF_FAR) {
            return 0;
        }
    }
    return (int32_t)product;
}

/* A squared distance, at most ERBF_FAR, which grows steeply with the `excess` over a width. */
static inline int32_t erbf_steepened(int32_t distance, int32_t excess) {
    return distance + (excess < 0 ? 0 : excess < ERBF_MOST_EXCESS ? excess : ERBF_MOST_EXCESS) * ERBF_STEEPNESS;
}

/* For the point in `white`, which is within ERBF_FAR of the neuron. */
ERBF_SHARED int32_t erbf_new_class_novelty(erbf_t *state, int neuron, int partner) {
    static const int16_t origin[ERBF_STRIDE] ERBF_ROM = {0};
    int16_t *residual = state->head.white;
    uint32_t size;
    int32_t furthest = 0;
    erbf_subtract(residual, residual, ERBF_CACHE(state, white_centre)[neuron], !ERBF_LEARNS);
    for (int a = erbf_unit_count(state) - 1; a > 0; a--) {
        for (int b = 0; b < a; b++) {
            const int32_t part =
                erbf_unit_label(state, a) == erbf_unit_label(state, b) ? 0 : erbf_along(state, a, b, &size);
            const int32_t square = part ? erbf_exp2(2 * erbf_log2(erbf_abs(part)) - erbf_log2(size)) : 0;
            furthest = square > furthest ? square : furthest;
        }
    }
    const int32_t by_neuron = erbf_steepened(erbf_distance(residual, origin, true), furthest - ERBF_NEURON_WIDTH);

    const int32_t along = erbf_along(state, neuron, partner, &size), most = ERBF_LINE_REACH * ERBF_ONE_Q14;
    int32_t share = along ? erbf_exp2(ERBF_Q16(14) + erbf_log2(erbf_abs(along)) - erbf_log2(size)) : 0;
    share = (share < most ? share : most) * (along < 0 ? -1 : 1);
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t part = (erbf_way(state, neuron, partner, i) * share + ERBF_HALF_Q14) >> 14;
        residual[i] = (int16_t)erbf_clamp(residual[i] - part, ERBF_POINT_BITS);
    }
    const int32_t across = erbf_distance(residual, origin, true);
    const int32_t by_line = erbf_steepened(across, across - ERBF_LINE_WIDTH);
    const int32_t least = by_line < by_neuron ? by_line : by_neuron;
    return least < ERBF_FAR ? least : ERBF_FAR;
}
#endif
