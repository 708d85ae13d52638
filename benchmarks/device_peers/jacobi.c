/* The eigenproblem that the published VEBF solves for every sample, by cyclic Jacobi rotations in float. */
#include <math.h>

#include "tables.h"

extern float input[DIMS][DIMS]; /* left with the eigenvalues on its diagonal */
float axes[DIMS][DIMS];

static void rotate(float *p, float *q, float cosine, float sine) {
    const float before = *p;
    *p = cosine * before - sine * *q;
    *q = sine * before + cosine * *q;
}

int step(void) {
    float trace = 0;
    int turned;
    for (int i = 0; i < DIMS; i++) {
        trace += input[i][i];
        for (int j = 0; j < DIMS; j++) {
            axes[i][j] = i == j;
        }
    }
    do {
        turned = 0;
        for (int p = 0; p < DIMS; p++) {
            for (int q = p + 1; q < DIMS; q++) {
                const float off = input[p][q];
                if (fabsf(off) <= 1e-6f * trace) {
                    continue;
                }
                const float theta = (input[q][q] - input[p][p]) / (2 * off);
                const float tangent = copysignf(1, theta) / (fabsf(theta) + sqrtf(theta * theta + 1));
                const float cosine = 1 / sqrtf(tangent * tangent + 1), sine = tangent * cosine;
                input[p][p] -= tangent * off;
                input[q][q] += tangent * off;
                input[p][q] = 0;
                /* Only the upper triangle is kept. */
                for (int i = 0; i < p; i++) {
                    rotate(&input[i][p], &input[i][q], cosine, sine);
                }
                for (int i = p + 1; i < q; i++) {
                    rotate(&input[p][i], &input[i][q], cosine, sine);
                }
                for (int i = q + 1; i < DIMS; i++) {
                    rotate(&input[p][i], &input[q][i], cosine, sine);
                }
                for (int i = 0; i < DIMS; i++) {
                    rotate(&axes[p][i], &axes[q][i], cosine, sine);
                }
                turned = 1;
            }
        }
    } while (turned);
    return 0;
}
