/* The front end for one e-nose sniff: each channel's mean level over a baseline and then over equal
 * segments. Later frames are ignored until the next restart. At most 65,535 int16 levels fit a sum. */

static inline void erbf_front_start(erbf_front_t *front) {
    front->part = 0;
}

ERBF_SHARED void erbf_add_levels(int32_t *sums, const erbf_sample_t *frame) {
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        sums[channel] += erbf_level(channel, frame[channel]);
    }
}

/* Turns the sums into one part's means. True if that completes the sniff. */
ERBF_SHARED bool erbf_end_part(erbf_front_t *front) {
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        int32_t mean = front->sums[channel] / (int32_t)front->frames;
        if (ERBF_RELATIVE && front->part) {
            mean -= front->means[channel];
        }
        front->means[front->part * ERBF_CHANNELS + channel] = (int16_t)erbf_clamp(mean, 16);
        front->sums[channel] = 0;
    }
    front->frames = 0;
    return front->part++ == ERBF_SEGMENTS;
}

static inline bool erbf_front_push(erbf_front_t *front, const erbf_sample_t *frames, uint16_t count,
                                   int16_t *features) {
    for (; count-- && front->part <= ERBF_SEGMENTS; frames += ERBF_CHANNELS) {
        erbf_add_levels(front->sums, frames);
        if (++front->frames >= (front->part ? ERBF_SEGMENT_FRAMES : ERBF_BASELINE_FRAMES) && erbf_end_part(front)) {
            if (!front->spoiled) {
                erbf_copy(features, front->means, sizeof front->means);
            }
            return true;
        }
    }
    return false;
}
