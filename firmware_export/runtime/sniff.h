/* The front end for one e-nose sniff: each channel's mean level over a baseline and then over equal
 * segments. Later frames are ignored until the next restart. At most 65,535 int16 levels fit a sum. */

typedef struct {
    int32_t sums[ERBF_CHANNELS];
    int16_t means[ERBF_FEATURES]; /* kept apart from the features, which still hold the last sniff */
    uint16_t frames;              /* in this part so far */
    uint8_t part;                 /* 0 is the baseline */
    bool spoiled;                 /* frames were lost, so it runs its time and gives no answer */
} erbf_front_t;

static inline void erbf_front_start(erbf_front_t *front) {
    front->part = 0;
}

static inline bool erbf_front_push(erbf_front_t *front, const erbf_sample_t *frames, uint16_t count,
                                   int16_t *features) {
    for (; count && front->part <= ERBF_SEGMENTS; count--) {
        for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
            front->sums[channel] += erbf_level(channel, frames[channel]);
        }
        frames += ERBF_CHANNELS;
        if (++front->frames < (front->part ? ERBF_SEGMENT_FRAMES : ERBF_BASELINE_FRAMES)) {
            continue;
        }
        for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
            int32_t mean = front->sums[channel] / (int32_t)front->frames;
            if (ERBF_RELATIVE && front->part) {
                mean -= front->means[channel];
            }
            front->means[front->part * ERBF_CHANNELS + channel] = (int16_t)erbf_clamp(mean, 16);
            front->sums[channel] = 0;
        }
        front->frames = 0;
        if (front->part++ == ERBF_SEGMENTS && !front->spoiled) {
            erbf_copy(features, front->means, sizeof front->means);
            return true;
        }
    }
    return false;
}
