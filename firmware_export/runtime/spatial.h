/* The sums that compare a lane with the one or two before it: the single and the double differential.
 * They are taken of each lane's second difference in time. `sums` starts at the lane's own first sum. */

/* In 15 bits, so that the difference of two fits an int16. */
ERBF_INLINE int16_t erbf_halve_curve(int32_t curve) {
    return (int16_t)erbf_clamp(curve >> 1, 15);
}

ERBF_INLINE void erbf_add_spatial(uint32_t *sums, int16_t own, int16_t before, int16_t second) {
#ifdef ERBF_SUM_SD
    sums[ERBF_SUM_SD] += erbf_abs(own - before);
#endif
#ifdef ERBF_SUM_DD
    sums[ERBF_SUM_DD] += erbf_abs(((own + second) >> 1) - before);
#endif
    /* Not every set of features needs these. */
    (void)sums;
    (void)own;
    (void)before;
    (void)second;
}

#if ERBF_ARM_DSP
/* Adds the magnitudes of both halves of a - b. The subtraction sets a flag for each half that is not negative,
 * by which `sel` picks the 1 or the -1 to multiply it by. */
ERBF_INLINE uint32_t erbf_add_gaps(uint32_t sum, int32_t a, int32_t b) {
    int32_t both, signs;
    __asm__("ssub16 %1, %3, %4\n\tsel %2, %5, %6\n\tsmlad %0, %1, %2, %0"
            : "+r"(sum), "=&r"(both), "=r"(signs)
            : "r"(a), "r"(b), "r"(0x10001), "r"(-1)
            : "cc");
    return sum;
}
#endif

/* The same for a row of samples from each lane. A row of odd length is followed by a 0. */
ERBF_SHARED void erbf_add_spatial_rows(uint32_t *sums, const int16_t *own, const int16_t *before, const int16_t *second,
                                       int count) {
#if ERBF_ARM_DSP
    uint32_t single = 0, twice = 0;
    for (int i = 0; i < (count + 1) / 2; i++) {
        const int32_t a = ERBF_PAIRS(own)[i], b = ERBF_PAIRS(before)[i];
        int32_t ends;
        __asm__("shadd16 %0, %1, %2" : "=r"(ends) : "r"(a), "r"(ERBF_PAIRS(second)[i]));
        single = erbf_add_gaps(single, a, b);
        twice = erbf_add_gaps(twice, ends, b);
    }
#ifdef ERBF_SUM_SD
    sums[ERBF_SUM_SD] += single;
#endif
#ifdef ERBF_SUM_DD
    sums[ERBF_SUM_DD] += twice;
#endif
    (void)sums;
#else
    for (int i = 0; i < count; i++) {
        erbf_add_spatial(sums, own[i], before[i], second[i]);
    }
#endif
}
