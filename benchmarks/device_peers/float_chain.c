/* CMSIS-DSP in float: two biquads, log amplitudes, LDA. Without RUNNING each hop measures the whole window. */
#include "BasicMathFunctions/arm_abs_f32.c"
#include "BasicMathFunctions/arm_dot_prod_f32.c"
#include "BasicMathFunctions/arm_sub_f32.c"
#include "FilteringFunctions/arm_biquad_cascade_df2T_f32.c"
#include "StatisticsFunctions/arm_accumulate_f32.c"
#include "SupportFunctions/arm_copy_f32.c"
#include "tables.h"

#define HOPS (WINDOW / HOP)
#define SPAN (RUNNING ? HOP : WINDOW)

extern int16_t input[HOP][CHANNELS];
float features[2 * CHANNELS];
static float states[CHANNELS][4], signal[CHANNELS][1 + SPAN], scratch[SPAN], parts[2 * CHANNELS][HOPS];
static unsigned hops;

static void measure(int feature, const float *values) {
    float sum;
    arm_abs_f32(values, scratch, SPAN);
    arm_accumulate_f32(scratch, SPAN, &sum);
    if (RUNNING) {
        parts[feature][hops % HOPS] = sum;
        arm_accumulate_f32(parts[feature], HOPS, &sum);
    }
    features[feature] = logf(sum + 1);
}

int step(void) {
    for (int channel = 0; channel < CHANNELS; channel++) {
        const arm_biquad_cascade_df2T_instance_f32 filter = {2, states[channel], sections};
        float *const span = signal[channel] + 1;
        arm_copy_f32(span - 1 + HOP, span - 1, 1 + SPAN - HOP);
        for (int i = 0; i < HOP; i++) {
            scratch[i] = input[i][channel];
        }
        arm_biquad_cascade_df2T_f32(&filter, scratch, span + SPAN - HOP, HOP);
        if (!RUNNING && hops < HOPS - 1) {
            continue;
        }
        measure(channel, span);
        arm_sub_f32(span, span - 1, scratch, SPAN);
        measure(CHANNELS + channel, scratch);
    }
    hops++;
    int best = 0;
    float most = -1e30f, score;
    for (int label = 0; label < CLASSES; label++) {
        arm_dot_prod_f32(weights[label], features, 2 * CHANNELS, &score);
        if (score + biases[label] > most) {
            most = score + biases[label];
            best = label;
        }
    }
    return best;
}
