/* LDA. NUMBER and SUM are float or, if WHOLE, int16_t and int32_t. */
#include <arm_acle.h>

#include "tables.h"

typedef int32_t pair_t __attribute__((may_alias));
extern NUMBER input[FEATURES];

int step(void) {
    int best = 0;
    SUM most = 0;
    for (int label = 0; label < CLASSES; label++) {
        SUM score = biases[label];
#pragma GCC unroll 16
#if WHOLE && defined(__ARM_FEATURE_DSP)
        for (int i = 0; i < FEATURES / 2; i++) {
            score = __smlad(((const pair_t *)weights[label])[i], ((const pair_t *)input)[i], score);
        }
#else
        for (int i = 0; i < FEATURES; i++) {
            score += weights[label][i] * input[i];
        }
#endif
        if (!label || score > most) {
            most = score;
            best = label;
        }
    }
    return best;
}
