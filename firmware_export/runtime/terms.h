/* What each sample of a lane adds to the sums that features are made of.
 * ERBF_SUM_x is where that kind of sum starts among the window's sums. It is defined only if it is used. */

/* |value|, but 1 less if it is negative, which saves an instruction and is lost in the noise. */
ERBF_INLINE uint32_t erbf_magnitude(int32_t value) {
    return (uint32_t)(value ^ (value >> 31));
}

/* sum + |value|. On a Thumb-2 core the shift leaves the sign in the carry, which is the 1 that was short. */
ERBF_INLINE uint32_t erbf_add_abs(uint32_t sum, int32_t value) {
#if ERBF_ARM_DSP
    __asm__("eors %1, %1, %1, asr #32\n\tadc %0, %0, %1" : "+r"(sum), "+r"(value) : : "cc");
    return sum;
#else
    return sum + erbf_abs(value);
#endif
}

#define ERBF_SUM(kind) sums[ERBF_SUM_##kind / ERBF_LANES * stride]

/* Filters one sample and adds its terms to the lane's sums, which lie `stride` apart. Returns its second difference.
 * `beside` holds the lane before's output, and is left holding this one's. */
ERBF_INLINE int32_t erbf_lane_step(erbf_lane_t *lane, uint32_t *sums, int stride, int index, erbf_sample_t sample,
                                   int16_t *hum, int32_t *beside) {
    const int32_t now = erbf_filter(&lane->filter, hum, sample, index), last = lane->last;
#ifdef ERBF_LOOKS_TWO_BACK
    const int32_t second_last = lane->second_last;
    lane->second_last = last;
#else
    const int32_t second_last = 0;
#endif
    const int32_t ends = now + second_last, curve = ends - 2 * last;
#ifdef ERBF_SUM_WL
    ERBF_SUM(WL) += erbf_magnitude(now - last);
#endif
#ifdef ERBF_SUM_MAV
    ERBF_SUM(MAV) += erbf_magnitude(now);
#endif
#ifdef ERBF_SUM_ND
    ERBF_SUM(ND) += erbf_magnitude(now - *beside);
    *beside = now;
#endif
#ifdef ERBF_SUM_LF
    ERBF_SUM(LF) = erbf_add_abs(ERBF_SUM(LF), ends + last);
#endif
#ifdef ERBF_SUM_HF
    ERBF_SUM(HF) += erbf_magnitude(curve);
#endif
#ifdef ERBF_SUM_SQUARES
    const uint32_t square = erbf_abs(now) * erbf_abs(now); /* in halves: the sum needs 48 bits */
    ERBF_SUM(SQUARES) += square >> 16;
    (&ERBF_SUM(SQUARES))[stride] += square & 0xFFFF;
#endif
#ifdef ERBF_SUM_VALUES
    ERBF_SUM(VALUES) += (uint32_t)now;
#endif
#ifdef ERBF_SUM_ZC
    ERBF_SUM(ZC) += (last > 0 && now <= 0) || (last < 0 && now >= 0);
#endif
#ifdef ERBF_SUM_SSC
    const int32_t step = now - last, before = last - second_last;
    ERBF_SUM(SSC) += (before > ERBF_NOISE && step < -ERBF_NOISE) || (before < -ERBF_NOISE && step > ERBF_NOISE);
#endif
#ifdef ERBF_SUM_PEAK
    if (ERBF_SUM(PEAK) < erbf_abs(now)) {
        ERBF_SUM(PEAK) = erbf_abs(now);
    }
#endif
    lane->last = now;
    /* Not every set of features needs these. */
    (void)sums;
    (void)stride;
    (void)beside;
    return curve;
}
