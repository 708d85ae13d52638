/* CMSIS-DSP in q15: two biquads, sums kept a hop at a time, a logarithm by CLZ, and an integer LDA. */
#include "BasicMathFunctions/arm_abs_q15.c"
#include "BasicMathFunctions/arm_dot_prod_q15.c"
#include "BasicMathFunctions/arm_sub_q15.c"
#include "FilteringFunctions/arm_biquad_cascade_df1_fast_q15.c"
#include "tables.h"

#define HOPS (WINDOW / HOP)

extern int16_t input[HOP][CHANNELS];
q15_t features[2 * CHANNELS] __ALIGNED(4);
static q15_t states[CHANNELS][8] __ALIGNED(4), outputs[2 + HOP] __ALIGNED(4), scratch[HOP] __ALIGNED(4);
static uint32_t parts[HOPS][2 * CHANNELS], totals[2 * CHANNELS];
static unsigned oldest;

static void measure(int feature, const q15_t *values) {
    q63_t sum;
    arm_abs_q15(values, scratch, HOP);
    arm_dot_prod_q15(scratch, ones, HOP, &sum); /* arm_mean_q15 would round a quiet channel away */
    totals[feature] += (uint32_t)sum - parts[oldest][feature];
    parts[oldest][feature] = (uint32_t)sum;
    /* log2 in Q10, straight between powers of two */
    const uint32_t total = totals[feature] + 1, zeros = __builtin_clz(total);
    features[feature] = (q15_t)(((30 - zeros) << 10) + (total << zeros >> 21));
}

int step(void) {
    for (int channel = 0; channel < CHANNELS; channel++) {
        const arm_biquad_casd_df1_inst_q15 filter = {2, states[channel], sections, 1};
        q15_t *const output = outputs + 2;
        output[-1] = states[channel][6];
        for (int i = 0; i < HOP; i++) {
            scratch[i] = input[i][channel];
        }
        arm_biquad_cascade_df1_fast_q15(&filter, scratch, output, HOP);
        measure(channel, output);
        arm_sub_q15(output, output - 1, scratch, HOP);
        measure(CHANNELS + channel, scratch);
    }
    if (++oldest == HOPS) {
        oldest = 0;
    }
    int best = 0;
    q63_t most = INT64_MIN, score;
    for (int label = 0; label < CLASSES; label++) {
        arm_dot_prod_q15(weights[label], features, 2 * CHANNELS, &score);
        if (score + biases[label] > most) {
            most = score + biases[label];
            best = label;
        }
    }
    return best;
}
