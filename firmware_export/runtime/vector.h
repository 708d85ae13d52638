/* The loops that most of a prediction is spent in, each as Arm DSP code and as its plain twin.
 * Vectors are int16, of even length, and start on a multiple of four bytes. */

#define ERBF_POINT_BITS 15   /* so that the difference of two points fits an int16 */
#define ERBF_FAR 0x40000000L /* where squared distances saturate */

#if ERBF_ARM_DSP
typedef int32_t erbf_pair_t __attribute__((may_alias));
#define ERBF_PAIRS(vector) ((const erbf_pair_t *)(const void *)(vector))
#endif

/* sum + weights . vector, modulo 2^32. Each caller says why its total fits. */
ERBF_INLINE int32_t erbf_dot(int32_t sum, const int16_t *weights, bool rom, const int16_t *vector, int length) {
#if ERBF_ARM_DSP
    (void)rom;
    if (ERBF_KNOWN(length >= 16)) { /* One instruction loads eight numbers, but only into named registers. */
        ERBF_UNROLL
        for (; length >= 8; length -= 8) {
            __asm__("ldmia %1!, {r2, r3, r4, r5}\n\tldmia %2!, {r6, r8, r10, r12}\n\t"
                    "smlad %0, r2, r6, %0\n\tsmlad %0, r3, r8, %0\n\tsmlad %0, r4, r10, %0\n\tsmlad %0, r5, r12, %0"
                    : "+r"(sum), "+r"(weights), "+r"(vector)
                    :
                    : "r2", "r3", "r4", "r5", "r6", "r8", "r10", "r12", "memory");
        }
    }
    ERBF_UNROLL
    for (int i = 0; i < length / 2; i++) {
        __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(ERBF_PAIRS(weights)[i]), "r"(ERBF_PAIRS(vector)[i]));
    }
    return sum;
#else
    uint32_t total = (uint32_t)sum;
    ERBF_UNROLL_BY(32)
    while (length--) {
        total += (uint32_t)((int32_t)erbf_get_i16(weights + length, rom) * vector[length]);
        ERBF_SETTLE(total);
    }
    return (int32_t)total;
#endif
}

/* The squared distance between two points, or ERBF_FAR if that is less. */
ERBF_INLINE_IF_ROOM int32_t erbf_distance(const int16_t *point, const int16_t *other, bool rom) {
#if ERBF_ARM_DSP
    uint32_t low = 0, high = 0;
    (void)rom;
    ERBF_UNROLL
    for (int i = 0; i < ERBF_STRIDE / 2; i++) {
        int32_t difference;
        __asm__("qsub16 %0, %1, %2" : "=r"(difference) : "r"(ERBF_PAIRS(point)[i]), "r"(ERBF_PAIRS(other)[i]));
        __asm__ volatile("smlald %0, %1, %2, %2" : "+r"(low), "+r"(high) : "r"(difference));
    }
    return (high | (low >> 30)) ? ERBF_FAR : (int32_t)low;
#else
    uint32_t sum = 0, seen = 0; /* Each term is below 2^30, so the sum cannot pass ERBF_FAR unseen. */
    ERBF_UNROLL_BY(16)
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int_fast16_t difference = point[i] - erbf_get_i16(other + i, rom);
        seen |= sum += (uint32_t)((int32_t)difference * difference);
        ERBF_SETTLE(seen);
    }
    return seen >= (uint32_t)ERBF_FAR ? ERBF_FAR : (int32_t)sum;
#endif
}

/* `volatile` stops the compiler from calling memcpy. */
ERBF_INLINE void erbf_copy_point(volatile int16_t *target, const int16_t *point) {
    ERBF_UNROLL_BY(16)
    for (int i = 0; i < ERBF_STRIDE; i++) {
        target[i] = point[i];
    }
}

/* result = point - other, saturated so that it is a point again. `result` may be either. */
ERBF_INLINE void erbf_subtract(int16_t *result, const int16_t *point, const int16_t *other, bool rom) {
#if ERBF_ARM_DSP
    (void)rom;
    ERBF_UNROLL
    for (int i = 0; i < ERBF_STRIDE / 2; i++) {
        int32_t difference;
        __asm__("qsub16 %0, %1, %2" : "=r"(difference) : "r"(ERBF_PAIRS(point)[i]), "r"(ERBF_PAIRS(other)[i]));
        __asm__("ssat16 %0, #15, %0" : "+r"(difference));
        ((erbf_pair_t *)(void *)result)[i] = difference;
    }
#else
    for (int i = 0; i < ERBF_STRIDE; i++) {
        result[i] = (int16_t)erbf_clamp(point[i] - erbf_get_i16(other + i, rom), ERBF_POINT_BITS);
    }
#endif
}
