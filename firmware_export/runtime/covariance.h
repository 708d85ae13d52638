/* Covariances: from a scatter matrix to the whitening that makes Mahalanobis distance Euclidean. */

/* Forward substitution on the first `length` entries: each result is its entry times a gain (Q26) plus a
 * mix (Q10) of the results before it. Rows of `mix` are padded to even length. `white` may be `vector`.
 * A sum can wrap only after an earlier entry has saturated, and then the point is far away regardless. */
ERBF_SHARED void erbf_whiten(const int32_t *gain, const int16_t *mix, const int16_t *vector, int16_t *white,
                             int length) {
#if ERBF_DIMS <= 12 && (ERBF_ARM_DSP || ERBF_LEARNS) /* Otherwise it is not worth the flash. */
    ERBF_UNROLL_BY(12)
#endif
    for (int i = 0; i < ERBF_DIMS; i++) {
        if (i == length) {
            break;
        }
        const int row = (i + 1) / 2 * 2;
        const int32_t own = erbf_scale(erbf_get_i32(gain + i, !ERBF_LEARNS), vector[i]) + ERBF_HALF_Q10;
        const int32_t sum = erbf_dot(own, mix, !ERBF_LEARNS, white, ERBF_ARM_DSP ? row : i);
        white[i] = (int16_t)erbf_clamp(sum >> 10, ERBF_POINT_BITS);
        mix += row;
    }
}

#if ERBF_LEARNS
#define ERBF_SPHERE_WEIGHT 3      /* a covariance starts as a sphere that is worth this many samples */
#define ERBF_LEAST_PIVOT 0x80000L /* 2^-9 in Q28 */

ERBF_SHARED uint32_t erbf_trace(const int32_t *scatter) {
    uint32_t trace = 0;
    ERBF_UNROLL_BY(12)
    for (int i = 0; i < ERBF_DIMS; i++) {
        trace += (uint32_t)scatter[i * (i + 3) / 2];
    }
    return trace;
}

static inline int32_t erbf_weight(const erbf_memory_t *memory, int covariance) {
    return memory->weight[covariance] ? memory->weight[covariance] : 1;
}

/* The mean variance within a neuron. It never falls below its trained value, so that a run of
 * near-identical samples cannot make everything else look strange. At most 2^30. */
ERBF_SHARED int32_t erbf_mean_variance(const erbf_memory_t *memory) {
    const int32_t variance = (int32_t)(erbf_trace(memory->scatter[0]) / (uint32_t)(ERBF_DIMS * erbf_weight(memory, 0)));
    return variance > ERBF_VARIANCE_FLOOR ? variance : ERBF_VARIANCE_FLOOR;
}

/* 1 / a divisor from 4 to 8,191, to one part in 2^13. Small cores divide slowly, and a covariance has many entries. */
typedef struct {
    int16_t factor;
    uint8_t shift;
} erbf_inverse_t;

ERBF_INLINE void erbf_invert(erbf_inverse_t *inverse, int32_t divisor) {
    inverse->shift = (uint8_t)((erbf_log2((uint32_t)divisor) >> 16) - 2);
    inverse->factor = (int16_t)((65536UL << inverse->shift) / (uint32_t)divisor);
}

ERBF_INLINE_IF_ROOM int32_t erbf_divide(int32_t value, const erbf_inverse_t *inverse) {
    return erbf_scale(value, inverse->factor) >> inverse->shift;
}

/* One entry of a covariance, before anything is added to its diagonal. At most 2^29.
 * `weights` are the inverses of the shared covariance's weight and of this one's, each with its prior. */
ERBF_INLINE_IF_ROOM int32_t erbf_covariance_entry(const erbf_memory_t *memory, int covariance, int at,
                                                  const erbf_inverse_t *weights) {
    const int32_t shared = erbf_divide(memory->scatter[0][at], weights);
    if (!ERBF_OWN_PRIOR || !covariance) {
        return shared;
    }
    const int16_t share = (int16_t)erbf_divide(ERBF_OWN_PRIOR * ERBF_ONE_Q14, weights + 1);
    return erbf_divide(memory->scatter[covariance][at], weights + 1) + erbf_scale(shared * 4, share);
}

/* Factors one covariance (Cholesky) into its gain and mix, and returns the log2 of its determinant in Q16.
 * The matrix is scaled so that its largest entry is just under 1 in Q14. A 256th of that entry is
 * added to the diagonal, which keeps every pivot above 2^-9 and so every gain below 2^31. */
ERBF_SHARED int32_t erbf_factor(erbf_t *state, int covariance) {
    const erbf_memory_t *memory = &state->memory;
    int32_t *gain = state->head.gain[covariance];
    int16_t *mix = state->head.mix[covariance], *row = state->head.white; /* free until the next prediction */
    const int32_t weight = erbf_weight(memory, 0) + ERBF_SPHERE_WEIGHT;
    const uint32_t trace = erbf_trace(memory->scatter[0]);
    const int32_t sphere = erbf_mean_variance(memory) - (int32_t)(trace / (uint32_t)(ERBF_DIMS * weight));
    int32_t *const diagonal = gain; /* until each entry's gain takes its place */
    int32_t largest = 0, determinant = 0;
    erbf_inverse_t weights[2];
    erbf_invert(weights, weight);
    if (ERBF_OWN_PRIOR) {
        erbf_invert(weights + 1, erbf_weight(memory, covariance) + ERBF_OWN_PRIOR);
    }
    for (int i = 0, at = 0; i < ERBF_DIMS; i++) {
        diagonal[i] = erbf_covariance_entry(memory, covariance, at, weights) + sphere + erbf_rom_i16(erbf_ridge + i);
        if (largest < diagonal[i]) {
            largest = diagonal[i];
        }
        at += i + 2;
    }
    const int32_t ridge = largest >> 8;
    const int bits = (int)(erbf_log2((uint32_t)(largest + ridge)) >> 16) + 1;
    const int up = bits < 14 ? 14 - bits : 0, down = bits > 14 ? bits - 14 : 0;

    for (int i = 0, at = 0; i < ERBF_DIMS; i++) {
        const int length = (i + 1) / 2 * 2;
        /* In a true scatter, none is larger than the diagonal's largest. */
        for (int j = 0; j < i; j++) {
            row[j] = (int16_t)((uint32_t)(erbf_covariance_entry(memory, covariance, at, weights) >> down) << up);
            at++;
        }
        at++;
        row[i] = 0;
        erbf_whiten(gain, state->head.mix[covariance], row, row, i);
        /* In Q28. If the squares wrap, the matrix was no true scatter, and any pivot will do. */
        const uint32_t squares = (uint32_t)erbf_dot(0, row, false, row, length);
        const int32_t pivot = (int32_t)(((uint32_t)((diagonal[i] + ridge) >> down) << (up + 14)) - squares);
        const int32_t octaves =
            erbf_log2((uint32_t)(pivot > ERBF_LEAST_PIVOT ? pivot : ERBF_LEAST_PIVOT)) - ERBF_Q16(28);
        const int32_t root = gain[i] = erbf_exp2(ERBF_Q16(26) - (octaves >> 1));
        determinant += octaves;
        for (int j = 0; j < length; j++) {
            *mix++ = (int16_t)erbf_clamp((ERBF_HALF_Q14 - erbf_scale(root, row[j])) >> 14, 16);
        }
    }

    /* Undo the scaling. A covariance from few samples fits them too well, so it is widened to make up for that. */
    const int32_t widening = erbf_log2((uint32_t)(weight + 2 * ERBF_DIMS)) - erbf_log2((uint32_t)weight);
    const int32_t scaling = ERBF_Q16(bits - 10) + widening;
    for (int i = 0; i < ERBF_DIMS; i++) {
        gain[i] = erbf_exp2(erbf_log2((uint32_t)gain[i]) - (scaling >> 1));
    }
    return determinant + ERBF_DIMS * scaling;
}
#endif
