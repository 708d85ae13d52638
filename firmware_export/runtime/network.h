/* Costs that are weighted sums: of Gaussians in an RBF network, or of the point itself in a linear SVM. */

#if ERBF_GAUSSIANS
#define ERBF_INPUTS ERBF_GAUSSIANS

/* One Gaussian, in Q21. Novelty is the squared distance to the nearest centre, without the zoom. */
ERBF_INLINE int32_t erbf_input(erbf_t *state, int index) {
    const int32_t distance = erbf_distance(state->point, erbf_fixed_centre[index], true);
    const int32_t novelty = distance == ERBF_FAR ? ERBF_FAR : distance >> 2 * ERBF_ZOOM_BITS;
    if (index == 0 || novelty < state->head.novelty) {
        state->head.novelty = novelty;
    }
    if (distance >= ERBF_REACH) {
        return 0; /* Within reach, the product is below 21 * 2^27. */
    }
    return erbf_exp2(ERBF_Q16(21) - (int32_t)((uint32_t)distance * (uint32_t)ERBF_GAIN >> 11));
}
#else
#define ERBF_INPUTS ERBF_DIMS

/* One coordinate, in Q17. Novelty stays 0: an SVM cannot tell what is strange. */
ERBF_INLINE int32_t erbf_input(const erbf_t *state, int index) {
    return (int32_t)state->point[index] * 4096;
}
#endif

/* There are up to 1,024 terms below 2^20, or 32 below 2^25, and a bias is below 2^30. */
ERBF_SHARED void erbf_head_prepare(erbf_t *state) {
    int32_t *cost = state->head.cost;
    erbf_clear(cost, sizeof state->head.cost);
    for (int index = 0; index < ERBF_INPUTS; index++) {
        const int32_t input = erbf_input(state, index);
        for (int unit = 0; unit < ERBF_UNITS; unit++) {
            cost[unit] += erbf_scale(input, erbf_rom_i16(erbf_fixed_weight[index] + unit));
        }
    }
    for (int unit = 0; unit < ERBF_UNITS; unit++) {
        cost[unit] = (cost[unit] >> ERBF_OUTPUT_SHIFT) + erbf_rom_i32(erbf_fixed_bias + unit);
    }
}
