/* The front end for tables: one frame is one row, and its levels are the features. */

static inline void erbf_front_start(erbf_front_t *front) {
    front->unused = 0;
}

static inline bool erbf_front_push(erbf_front_t *front, const erbf_sample_t *frames, uint16_t count,
                                   int16_t *features) {
    (void)front;
    if (!count) {
        return false;
    }
    const erbf_sample_t *row = frames + (size_t)(count - 1) * ERBF_CHANNELS;
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        features[channel] = erbf_level(channel, row[channel]);
    }
    return true;
}
