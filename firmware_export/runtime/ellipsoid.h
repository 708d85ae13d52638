/* The published VEBF. A neuron's cost is the squared length of the residual along its axes, each over
 * its width. Novelty is the least cost. */

ERBF_SHARED void erbf_head_prepare(erbf_t *state) {
    int16_t residual[ERBF_STRIDE] ERBF_ALIGNED;
    state->head.novelty = ERBF_FAR;
    for (int unit = 0; unit < ERBF_UNITS; unit++) {
        const uint8_t shift = erbf_rom_u8(erbf_fixed_shift + unit);
        int32_t cost = 0;
        erbf_subtract(residual, state->point, erbf_fixed_centre[unit], true);
        for (int i = 0; i < ERBF_DIMS && cost < ERBF_FAR; i++) {
            /* A residual is within 2^14 and an axis's entries add up to under 2^17, so the sum fits. */
            const int32_t sum =
                erbf_dot((int32_t)1 << (shift - 1), erbf_fixed_axis[unit][i], true, residual, ERBF_STRIDE);
            const int16_t along = (int16_t)erbf_clamp(sum >> shift, ERBF_POINT_BITS);
            cost += (int32_t)along * along;
        }
        cost = cost < ERBF_FAR ? cost >> 4 : ERBF_FAR; /* `along` is Q7, and costs are Q10. */
        state->head.cost[unit] = cost;
        if (cost < state->head.novelty) {
            state->head.novelty = cost;
        }
    }
}
