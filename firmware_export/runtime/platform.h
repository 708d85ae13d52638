/* What differs between compilers and chips. Results never do.
 * The runtime relies on two's complement and on >> keeping the sign, and on `int` having 16 bits only. */

#if defined(__AVR__)
#define ERBF_ROM PROGMEM __attribute__((unused))
#elif defined(__GNUC__)
#define ERBF_ROM __attribute__((aligned(4), unused))
#else
#define ERBF_ROM
#endif

#if defined(__clang__)
#define ERBF_ONE_COPY __attribute__((noinline, unused))
#elif defined(__GNUC__)
#define ERBF_ONE_COPY __attribute__((noinline, noclone, unused))
#else
#define ERBF_ONE_COPY
#endif

/* A function of the interface is defined as ERBF_PUBLIC, and any other as static inline.
 * The forms with SHARED keep one copy of it, however many callers it has. */
#if defined(__GNUC__)
#define ERBF_SHARED static ERBF_ONE_COPY
#else
#define ERBF_SHARED static inline
#endif
#ifdef ERBF_SOURCE_FILE
#define ERBF_PUBLIC
#define ERBF_PUBLIC_SHARED ERBF_ONE_COPY
#else
#define ERBF_PUBLIC static inline
#define ERBF_PUBLIC_SHARED ERBF_SHARED
#endif

#if defined(__GNUC__)
#define ERBF_INLINE static inline __attribute__((always_inline))
#define ERBF_KNOWN(condition) (__builtin_constant_p(condition) && (condition)) /* true when compiled */
#define ERBF_RARELY(condition) __builtin_expect(condition, 0)
#else
#define ERBF_INLINE static inline
#define ERBF_KNOWN(condition) false
#define ERBF_RARELY(condition) (condition)
#endif

/* An Arduino core builds for an AVR without the flags that save flash, and needs some of that flash itself. */
#if defined(__AVR__) && defined(ARDUINO)
#define ERBF_INLINE_IF_ROOM ERBF_SHARED
#else
#define ERBF_INLINE_IF_ROOM ERBF_INLINE
#endif

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARMEL__)
#define ERBF_ARM_DSP 1
#else
#define ERBF_ARM_DSP 0
#endif

/* Sizes are constants, so the compiler can unroll. ERBF_UNROLL is for the innermost loops of a prediction.
 * ERBF_UNROLL_BY costs more flash, so -Os turns it off. An AVR has too little flash for either. */
#if ((defined(__GNUC__) && __GNUC__ >= 8) || defined(__clang__)) && defined(__OPTIMIZE__) && !defined(__AVR__)
#define ERBF_PRAGMA(text) _Pragma(#text)
#else
#define ERBF_PRAGMA(text)
#endif
#define ERBF_UNROLL ERBF_PRAGMA(GCC unroll 16)
#if defined(__OPTIMIZE_SIZE__)
#define ERBF_UNROLL_BY(times)
#else
#define ERBF_UNROLL_BY(times) ERBF_PRAGMA(GCC unroll times)
#endif

/* Returns its argument, but hides it from the optimizer. That would otherwise turn a product with a constant
 * into a row of shifts and adds, and regroup sums so that they no longer multiply and add in one step. */
ERBF_INLINE int32_t erbf_opaque(int32_t value) {
#if defined(__GNUC__) && (defined(__arm__) || defined(__riscv_mul))
    __asm__("" : "+r"(value));
#endif
    return value;
}

/* Has a variable worked out by this point. Left to itself, the compiler reorders the steps of a loop until
 * they no longer fit its registers. */
#if defined(__GNUC__) && (defined(__arm__) || defined(__riscv))
#define ERBF_SETTLE(variable) __asm__ volatile("" : "+r"(variable))
#else
#define ERBF_SETTLE(variable) (void)0
#endif

/* An AVR needs its own instructions to read flash. */
#if defined(__AVR__)
ERBF_INLINE uint8_t erbf_rom_u8(const uint8_t *at) {
    return pgm_read_byte(at);
}
ERBF_INLINE int16_t erbf_rom_i16(const int16_t *at) {
    return (int16_t)pgm_read_word(at);
}
ERBF_INLINE int32_t erbf_rom_i32(const int32_t *at) {
    return (int32_t)pgm_read_dword(at);
}
ERBF_INLINE float erbf_rom_float(const float *at) {
    return pgm_read_float(at);
}
#else
ERBF_INLINE uint8_t erbf_rom_u8(const uint8_t *at) {
    return *at;
}
ERBF_INLINE int16_t erbf_rom_i16(const int16_t *at) {
    return *at;
}
ERBF_INLINE int32_t erbf_rom_i32(const int32_t *at) {
    return *at;
}
ERBF_INLINE float erbf_rom_float(const float *at) {
    return *at;
}
#endif

/* For code that serves both flash and RAM. `rom` is a constant, so the choice costs nothing. */
ERBF_INLINE int16_t erbf_get_i16(const int16_t *at, bool rom) {
    return rom ? erbf_rom_i16(at) : *at;
}
ERBF_INLINE int32_t erbf_get_i32(const int32_t *at, bool rom) {
    return rom ? erbf_rom_i32(at) : *at;
}

/* There may be no C library. `volatile` stops the compiler from turning these into calls to it. */
ERBF_SHARED void erbf_clear(void *target, size_t size) {
    volatile uint8_t *to = (volatile uint8_t *)target;
    while (size--) {
        *to++ = 0;
    }
}

/* Copies upward, so `target` may overlap a later `source`. */
ERBF_SHARED void erbf_copy(void *target, const void *source, size_t size) {
    volatile uint8_t *to = (volatile uint8_t *)target;
    const uint8_t *from = (const uint8_t *)source;
    while (size--) {
        *to++ = *from++;
    }
}
