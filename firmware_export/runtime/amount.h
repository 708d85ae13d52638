/* How much there is of a class: a linear model of the amount's log, and a line that lessons correct it by.
 * Logs are to base 2, in Q10. No value in a line can make a sum overflow, so a stored one needs no check. */

#ifdef ERBF_AMOUNT_DECIMALS
#define ERBF_AMOUNT_SAMPLES 64 /* past this, a line follows recent samples */
#define ERBF_SLOPE_PRIOR 512   /* the slope is 1 until the sum of squares outweighs this */
#define ERBF_MISFIT 9216L      /* the greatest mean square, in Q14, by which a line may miss its own samples */

/* A row's weights add up to less than 2^16 in size, so the sum fits. A line that was started afresh takes its
 * class's second row, which outlasts drift. Taught classes share the last row. */
ERBF_SHARED int32_t erbf_uncorrected(const erbf_t *state, int label) {
#if ERBF_LEARNS
    const int index = state->memory.name_index[label];
    const int own = state->memory.amount_lines[label].fresh ? index + ERBF_TRAINED_CLASSES : index;
    const int row = index < ERBF_TRAINED_CLASSES ? own : 2 * ERBF_TRAINED_CLASSES;
#else
    const int row = erbf_rom_i16(erbf_fixed_amount_row + label);
#endif
    const int32_t sum = erbf_dot(0, erbf_amount_weights[row], true, state->features, ERBF_FEATURE_STRIDE);
    return erbf_clamp(erbf_clamp(sum >> ERBF_AMOUNT_SHIFT, 31) + erbf_rom_i32(erbf_amount_bias + row), 16);
}

static inline int32_t erbf_log_with_prior(int32_t sum) {
    return erbf_log2((uint32_t)(sum < 0 ? 0 : sum > 0x20000000L ? 0x20000000L : sum) + ERBF_SLOPE_PRIOR);
}

ERBF_PUBLIC int32_t erbf_amount(const erbf_t *state) {
#if ERBF_LEARNS
    const erbf_amount_line_t *line = state->memory.amount_lines + state->nearest;
#else
    erbf_amount_line_t copy, *line = &copy;
    for (size_t i = 0; i < sizeof copy; i++) {
        ((uint8_t *)line)[i] = erbf_rom_u8(erbf_fixed_amount_lines + state->nearest * sizeof copy + i);
    }
#endif
    /* Drift spoils an amount long before it spoils the name. */
    const int32_t farthest[] = {ERBF_AMOUNT_FARTHEST, ERBF_AMOUNT_FRESH_FARTHEST};
    if (state->novelty > ERBF_THRESHOLD || state->novelty > farthest[line->fresh != 0] || !line->count) {
        return ERBF_NO_AMOUNT;
    }
    const int32_t ratio = erbf_log_with_prior(line->squares) - erbf_log_with_prior(line->products);
    /* What a line says of its own samples scatters as their amounts do, and by its errors besides. */
    const int32_t allowed = erbf_log_with_prior(erbf_clamp(line->squares, 30) + erbf_abs(line->count) * ERBF_MISFIT);
    if (ratio < -ERBF_Q16(5) || ratio > ERBF_Q16(2) || 2 * ratio + erbf_log_with_prior(line->spread) > allowed) {
        return ERBF_NO_AMOUNT;
    }
    const int32_t slope = erbf_exp2(ERBF_Q16(10) + ratio);
    /* A difference has 17 bits, and the slope is at most 2^12. */
    const int32_t octaves = line->truth + ((erbf_uncorrected(state, state->nearest) - line->estimate) * slope >> 10);
    const bool seen = octaves + ERBF_AMOUNT_MARGIN >= line->low && octaves - ERBF_AMOUNT_MARGIN <= line->high;
    return seen && octaves >= 0 && octaves <= 32767 ? erbf_exp2(octaves * 64) : ERBF_NO_AMOUNT;
}

#if ERBF_LEARNS
/* One step of Welford's running mean and sum. Each factor has 14 bits, and what is kept 30. */
ERBF_SHARED void erbf_amount_step(int16_t *mean, int32_t *sum, int32_t value, int32_t away, int16_t count) {
    int32_t kept = count > 1 ? erbf_clamp(*sum, 30) : 0;
    kept -= count == ERBF_AMOUNT_SAMPLES ? kept >> 6 : 0;
    *mean = (int16_t)(*mean + (value - *mean) / count);
    *sum = kept + (away >> 3) * ((value - *mean) >> 3);
}

ERBF_PUBLIC_SHARED bool erbf_learn_amount(erbf_t *state, int label, int32_t amount) {
    if (!erbf_learn(state, label)) {
        return false;
    }
    if (amount > 1) {
        erbf_amount_line_t *line = state->memory.amount_lines + label;
        const int16_t truth = (int16_t)(erbf_log2((uint32_t)amount) >> 6);
        const int32_t away = (int32_t)truth - line->truth;
        const int count = line->count < ERBF_AMOUNT_SAMPLES ? line->count + 1 : ERBF_AMOUNT_SAMPLES;
        line->fresh = line->count ? line->fresh : (int16_t)1;
        line->count = (int16_t)(count < 1 ? 1 : count);
        const int32_t estimate = erbf_uncorrected(state, label);
        int16_t mean = line->estimate;
        erbf_amount_step(&mean, &line->spread, estimate, estimate - mean, line->count);
        erbf_amount_step(&line->estimate, &line->products, estimate, away, line->count);
        erbf_amount_step(&line->truth, &line->squares, truth, away, line->count);
        line->low = line->high && line->low < truth ? line->low : truth;
        line->high = line->high > truth ? line->high : truth;
    }
    return true;
}
#endif
#else
ERBF_PUBLIC int32_t erbf_amount(const erbf_t *state) {
    (void)state;
    return ERBF_NO_AMOUNT;
}

#if ERBF_LEARNS
ERBF_PUBLIC bool erbf_learn_amount(erbf_t *state, int label, int32_t amount) {
    (void)amount;
    return erbf_learn(state, label);
}
#endif
#endif
