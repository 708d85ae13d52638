/* An RBF SVM in plain float C, with libsvm's one-against-one vote. Each kernel value is worked out once. */
#include <math.h>

#include "tables.h"

extern float input[FEATURES];

int step(void) {
    static float kernel[VECTORS];
    float scaled[FEATURES];
    int votes[CLASSES] = {0}, pair = 0, best = 0;
    for (int i = 0; i < FEATURES; i++) {
        scaled[i] = input[i] * scales[i];
    }
    for (int vector = 0; vector < VECTORS; vector++) {
        float sum = 0;
#pragma GCC unroll 16
        for (int i = 0; i < FEATURES; i++) {
            sum += (scaled[i] - vectors[vector][i]) * (scaled[i] - vectors[vector][i]);
        }
        kernel[vector] = expf(-sum);
    }
    for (int a = 0; a < CLASSES; a++) {
        for (int b = a + 1; b < CLASSES; b++) {
            float score = biases[pair++];
            for (int i = starts[a]; i < starts[a + 1]; i++) {
                score += duals[b - 1][i] * kernel[i];
            }
            for (int i = starts[b]; i < starts[b + 1]; i++) {
                score += duals[a][i] * kernel[i];
            }
            votes[score > 0 ? a : b]++;
        }
    }
    for (int label = 1; label < CLASSES; label++) {
        if (votes[label] > votes[best]) {
            best = label;
        }
    }
    return best;
}
