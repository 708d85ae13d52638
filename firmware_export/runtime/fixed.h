/* Fixed-point arithmetic on single numbers. Qn means that 1.0 is stored as 2^n. */

#define ERBF_Q16(whole) ((int32_t)(whole) * 65536L)
#define ERBF_ONE_Q14 INT32_C(16384)
#define ERBF_HALF_Q14 INT32_C(8192)
#define ERBF_HALF_Q10 INT32_C(512)
#define ERBF_INT32_MAX INT32_C(0x7FFFFFFF)

/* Saturates to the range of a signed number of `bits` bits. */
ERBF_INLINE int32_t erbf_clamp(int32_t value, int bits) {
    const int32_t top = (int32_t)(((uint32_t)1 << (bits - 1)) - 1);
#if ERBF_ARM_DSP && defined(__OPTIMIZE__) && !defined(__clang__)
    if (__builtin_constant_p(bits)) {
        return (int32_t)__builtin_arm_ssat(value, bits);
    }
#endif
#if defined(__AVR__) /* It shifts by one bit at a time. Other small cores would have to build the constants. */
    const bool fits = (uint32_t)value + (uint32_t)top + 1u <= 2u * (uint32_t)top + 1u;
#else
    const bool fits = bits == 16 ? (int16_t)value == value : value >> (bits - 1) == value >> 31;
#endif
    return ERBF_RARELY(!fits) ? top ^ (value >> 31) : value;
}

ERBF_INLINE uint32_t erbf_abs(int32_t value) {
    return value < 0 ? 0u - (uint32_t)value : (uint32_t)value;
}

/* value * factor / 2^16, rounded down. Split in halves, neither product needs more than 32 bits. */
ERBF_INLINE_IF_ROOM int32_t erbf_scale(int32_t value, int16_t factor) {
#if ERBF_ARM_DSP
    int32_t product;
    __asm__("smulwb %0, %1, %2" : "=r"(product) : "r"(value), "r"(factor));
    return product;
#else
    return (int32_t)(int16_t)(value >> 16) * factor + (((int32_t)(uint16_t)value * factor) >> 16);
#endif
}

/* Shifts a value above zero until its top bit is set, and returns where that bit was. */
ERBF_INLINE int erbf_normalize(uint32_t *value) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_CLZ) && (defined(__thumb2__) || !defined(__thumb__))
    const int zeros = __builtin_clz(*value);
    *value <<= zeros;
    return 31 - zeros;
#else
    uint_fast8_t top = 31;
    if (!(*value >> 16)) {
        *value <<= 16;
        top -= 16;
    }
    if (!(*value >> 24)) {
        *value <<= 8;
        top -= 8;
    }
    if (!(*value >> 28)) {
        *value <<= 4;
        top -= 4;
    }
    if (!(*value >> 30)) {
        *value <<= 2;
        top -= 2;
    }
    if (!(*value >> 31)) {
        *value <<= 1;
        top -= 1;
    }
    return (int)top;
#endif
}

/* log2 of a value above zero, in Q16, within 0.0003. The table holds log2(1 + i/32) in Q14. */
static inline int32_t erbf_log2(uint32_t value) {
    const int top = erbf_normalize(&value);
    const int16_t *entry = erbf_log2_table + ((value >> 26) & 31);
    const int32_t low = erbf_rom_i16(entry), rise = erbf_rom_i16(entry + 1) - low;
    return ERBF_Q16(top) + low * 4 + ((rise * (int32_t)((value >> 16) & 1023)) >> 8);
}

/* 2 to a Q16 power, rounded down and held below 2^31. The table holds 2^(i/32) - 1 in Q14. */
ERBF_SHARED int32_t erbf_exp2(int32_t power) {
    if (power < 0) {
        return 0;
    }
    if (power >= ERBF_Q16(31)) {
        return ERBF_INT32_MAX;
    }
    const int whole = (int)(power >> 16);
    const int16_t *entry = erbf_exp2_table + ((power >> 11) & 31);
    const int32_t low = erbf_rom_i16(entry), rise = erbf_rom_i16(entry + 1) - low;
    const int32_t mantissa = ((ERBF_ONE_Q14 + low) << 16) + ((rise * (power & 2047)) << 5); /* Q30 */
    return mantissa >> (30 - whole);
}
