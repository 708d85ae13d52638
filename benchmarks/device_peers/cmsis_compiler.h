/* What CMSIS-DSP needs of CMSIS-Core, which its source archive lacks: mostly Arm's DSP instructions. */
#include <arm_acle.h>
#include <stdint.h>

#define __ALIGNED(bytes) __attribute__((aligned(bytes)))
#define __STATIC_FORCEINLINE static inline __attribute__((always_inline))
#define __STATIC_INLINE static inline
#define __WEAK
#define __ASM __asm__
#define __CLZ(value) ((value) ? __builtin_clz(value) : 32)
#define __ROR(value, bits) ((uint32_t)(value) >> (bits) | (uint32_t)(value) << (-(bits) & 31))

#ifdef __ARM_FEATURE_DSP
#define __SSAT __ssat
#define __USAT __usat
#define __QADD __qadd
#define __QSUB __qsub
#define __QSUB16 __qsub16
#define __QADD16 __qadd16
#define __SMUAD __smuad
#define __SMUADX __smuadx
#define __SMLAD __smlad
#define __SMLALD __smlald
#define __PKHBT(low, high, shift)                                                                                      \
    ({                                                                                                                 \
        uint32_t both;                                                                                                 \
        __asm__("pkhbt %0, %1, %2, lsl %3" : "=r"(both) : "r"(low), "r"(high), "I"(shift));                            \
        both;                                                                                                          \
    })
#else
__STATIC_FORCEINLINE int32_t __SSAT(int32_t value, int bits) {
    const int32_t top = (int32_t)((1u << (bits - 1)) - 1);
    return value > top ? top : value < -top - 1 ? -top - 1 : value;
}
#endif
