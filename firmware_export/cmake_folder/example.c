/* A start for your own code: call example_start once, and example_frame for each frame of the sensor. */
#include "@NAME@.h"

static erbf_t classifier;

void example_start(void) {
    erbf_init(&classifier);
}

/* True when there is a new decision, which is a class index or ERBF_UNKNOWN. */
bool example_frame(const erbf_sample_t *frame, int *label) {
    if (!erbf_push(&classifier, frame)) {
        return false;
    }
    *label = erbf_predict(&classifier);
    return true;
}
