/* Our default front end in CMSIS-DSP, in float or q15: a high-pass, a comb one hop long, four kinds of sums, and LDA. */
#include "tables.h"
#if Q15
#include "BasicMathFunctions/arm_abs_q15.c"
#include "BasicMathFunctions/arm_add_q15.c"
#include "BasicMathFunctions/arm_dot_prod_q15.c"
#include "BasicMathFunctions/arm_shift_q15.c"
#include "BasicMathFunctions/arm_sub_q15.c"
#include "FilteringFunctions/arm_biquad_cascade_df1_fast_q15.c"
typedef q15_t value_t;
typedef uint32_t sum_t;
typedef q63_t score_t;
#define ARM(operation) arm_##operation##_q15
#define HALVE(from, to) arm_shift_q15(from, -1, to, HOP)
#else
#include "BasicMathFunctions/arm_abs_f32.c"
#include "BasicMathFunctions/arm_add_f32.c"
#include "BasicMathFunctions/arm_dot_prod_f32.c"
#include "BasicMathFunctions/arm_scale_f32.c"
#include "BasicMathFunctions/arm_sub_f32.c"
#include "FilteringFunctions/arm_biquad_cascade_df2T_f32.c"
#include "StatisticsFunctions/arm_accumulate_f32.c"
typedef float value_t, sum_t, score_t;
#define ARM(operation) arm_##operation##_f32
#define HALVE(from, to) arm_scale_f32(from, 0.5f, to, HOP)
#endif

#define HOPS (WINDOW / HOP)
#define FEATURES (4 * CHANNELS)

extern int16_t input[HOP][CHANNELS];
value_t features[FEATURES] __ALIGNED(4);
static value_t states[CHANNELS][4] __ALIGNED(4), hum[CHANNELS][HOP] __ALIGNED(4), last[CHANNELS][2];
static value_t curves[CHANNELS][HOP] __ALIGNED(4), singles[2][HOP] __ALIGNED(4);
static value_t signal[2 + HOP] __ALIGNED(4), work[HOP] __ALIGNED(4), scratch[HOP] __ALIGNED(4);
static sum_t parts[FEATURES][HOPS];
static unsigned oldest;

static void measure(int kind, int channel, const value_t *values) {
    const int feature = kind * CHANNELS + channel;
    score_t sum;
    sum_t total = 1;
    ARM(abs)(values, scratch, HOP);
#if Q15
    arm_dot_prod_q15(scratch, ones, HOP, &sum);
#else
    arm_accumulate_f32(scratch, HOP, &sum);
#endif
    parts[feature][oldest] = (sum_t)sum;
    for (int i = 0; i < HOPS; i++) {
        total += parts[feature][i];
    }
#if Q15
    const uint32_t zeros = __builtin_clz(total);
    features[feature] = (q15_t)(((30 - zeros) << 10) + (total << zeros >> 21));
#else
    features[feature] = logf(total);
#endif
}

static void filter(int channel, value_t *output) {
    for (int i = 0; i < HOP; i++) {
        scratch[i] = input[i][channel];
    }
#if Q15
    const arm_biquad_casd_df1_inst_q15 highpass = {1, states[channel], sections, 1};
    arm_biquad_cascade_df1_fast_q15(&highpass, scratch, work, HOP);
#else
    const arm_biquad_cascade_df2T_instance_f32 highpass = {1, states[channel], sections};
    arm_biquad_cascade_df2T_f32(&highpass, scratch, work, HOP);
#endif
    ARM(sub)(work, hum[channel], output, HOP);
    HALVE(output, work);
    ARM(add)(hum[channel], work, hum[channel], HOP);
    for (int i = 0; i < 2; i++) {
        output[i - 2] = last[channel][i];
        last[channel][i] = output[HOP - 2 + i];
    }
}

int step(void) {
    for (int channel = 0; channel < CHANNELS; channel++) {
        filter(channel, signal + 2);
        ARM(add)(signal + 2, signal, work, HOP);
        HALVE(work, scratch);
        ARM(sub)(scratch, signal + 1, curves[channel], HOP);
        ARM(add)(work, signal + 1, work, HOP);
        measure(0, channel, work);
        measure(1, channel, curves[channel]);
    }
    ARM(sub)(curves[CHANNELS - 1], curves[CHANNELS - 2], singles[1], HOP);
    for (int channel = 0; channel < CHANNELS; channel++) {
        const value_t *before = curves[(channel + CHANNELS - 1) % CHANNELS];
        ARM(sub)(curves[channel], before, singles[channel & 1], HOP);
        measure(2, channel, singles[channel & 1]);
        ARM(sub)(singles[channel & 1], singles[~channel & 1], work, HOP);
        measure(3, channel, work);
    }
    oldest = (oldest + 1) % HOPS;
    int best = 0;
    score_t most = 0, score;
    for (int label = 0; label < CLASSES; label++) {
        ARM(dot_prod)(weights[label], features, FEATURES, &score);
        if (!label || score + biases[label] > most) {
            most = score + biases[label];
            best = label;
        }
    }
    return best;
}
