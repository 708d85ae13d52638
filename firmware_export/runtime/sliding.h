/* The front end for slow sensors that are watched all the time: each channel's mean level over a window.
 * An e-nose also has a baseline, taken over the first frames. Its features are then that baseline, the
 * mean relative to it, and the rise across the window. */

static inline void erbf_front_start(erbf_front_t *front) {
    erbf_window_start(&front->window);
}

static inline void erbf_front_add(erbf_front_t *front, const erbf_sample_t *frame) {
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        const int32_t level = erbf_level(channel, frame[channel]);
        front->window.sums[channel] += (uint32_t)level;
#if ERBF_BASELINE_FRAMES
        if (front->window.started) {
            front->window.sums[ERBF_CHANNELS + channel] += (uint32_t)(level - front->last[channel]);
        }
        if (front->baseline_frames < ERBF_BASELINE_FRAMES) {
            front->baseline[channel] += level;
        }
        front->last[channel] = (int16_t)level;
#endif
    }
#if ERBF_BASELINE_FRAMES
    if (front->baseline_frames < ERBF_BASELINE_FRAMES) {
        front->baseline_frames++;
    }
#endif
}

static inline void erbf_measure(const erbf_front_t *front, int16_t *features) {
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        const int32_t mean = (int32_t)erbf_window_total(&front->window, channel) / (int32_t)ERBF_WINDOW;
#if ERBF_BASELINE_FRAMES
        const int32_t baseline = front->baseline[channel] / (int32_t)ERBF_BASELINE_FRAMES;
        const int32_t rise = (int32_t)erbf_window_total(&front->window, ERBF_CHANNELS + channel);
        features[channel] = (int16_t)baseline;
        features[ERBF_CHANNELS + channel] = (int16_t)erbf_clamp(mean - baseline, 16);
        features[2 * ERBF_CHANNELS + channel] = (int16_t)erbf_clamp(rise, 16);
#else
        features[channel] = (int16_t)mean;
#endif
    }
}

static inline bool erbf_front_push(erbf_front_t *front, const erbf_sample_t *frames, uint16_t count,
                                   int16_t *features) {
    bool complete = false;
    for (; count; count--) {
        erbf_front_add(front, frames);
        if (erbf_window_count(&front->window, 1)) {
            erbf_measure(front, features);
            complete = true;
        }
        erbf_window_turn(&front->window);
        frames += ERBF_CHANNELS;
    }
    return complete;
}
