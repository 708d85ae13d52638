/* The front end for slow sensors that are watched all the time: each channel's mean level over a window.
 * An e-nose also has a baseline, taken over the first frames. Its features are then that baseline, the
 * mean relative to it, and the rise across the window. A monitor also follows the air with its baseline. */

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

static inline int32_t erbf_window_mean(const erbf_front_t *front, int channel) {
    return (int32_t)erbf_window_total(&front->window, channel) / (int32_t)ERBF_WINDOW;
}

static inline void erbf_measure(const erbf_front_t *front, int16_t *features) {
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        const int32_t mean = erbf_window_mean(front, channel);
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

#ifdef ERBF_AIR_CALM
/* True if the window that has just closed is of clean air, which then becomes the baseline unless it is rising.
 * An exposure ends at half of its peak, or when it has been steady for too long to be one.
 * The weights' sizes add up to 2^14 at most, and a difference of levels has 17 bits, so each sum fits 31. */
static inline bool erbf_in_air(erbf_front_t *front) {
    int32_t now = 0, rise = 0;
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        const int32_t weight = erbf_rom_i16(erbf_onset_weights + channel);
        now += weight * (front->last[channel] - front->baseline[channel] / (int32_t)ERBF_BASELINE_FRAMES);
        rise += weight * (int32_t)erbf_window_total(&front->window, ERBF_CHANNELS + channel);
    }
    bool calm = rise < ERBF_AIR_CALM;
    if (front->peak || now >= ERBF_ONSET_HEIGHT) {
        front->peak = now > front->peak ? now : front->peak;
        front->steady += calm;
        const bool strong = front->settled && !front->dipped && front->peak >= ERBF_AIR_STRONG;
        if (calm && front->steady == ERBF_AIR_HOLD && now > 0) {
            front->plateau = now;
        }
        /* An exposure on top of a plateau shows that to be the air, and ends half way back to it. */
        const int32_t under = front->peak - front->plateau >= ERBF_AIR_STRONG ? front->plateau : 0;
        if (now >= front->peak / 2 + under / 2 && front->steady <= (strong ? ERBF_AIR_LONG_HOLD : ERBF_AIR_HOLD)) {
            return false;
        }
        front->peak = front->steady = front->plateau = 0;
        front->dipped = false;
        calm = true;
    }
    front->dipped = front->dipped || now / 2 <= -ERBF_AIR_STRONG;
    for (int channel = 0; calm && channel < ERBF_CHANNELS; channel++) {
        front->baseline[channel] = erbf_window_mean(front, channel) * (int32_t)ERBF_BASELINE_FRAMES;
        front->settled = true;
    }
    return true;
}
#endif

static inline bool erbf_front_push(erbf_front_t *front, const erbf_sample_t *frames, uint16_t count,
                                   int16_t *features) {
    bool complete = false;
    for (; count; count--) {
        erbf_front_add(front, frames);
        if (erbf_window_count(&front->window, 1)) {
            erbf_measure(front, features);
#ifdef ERBF_AIR_CALM /* A baseline that follows the air says nothing, and nor does any feature of clean air. */
            const bool clean = !front->frozen && erbf_in_air(front);
            erbf_clear(features, (clean ? ERBF_FEATURES : ERBF_CHANNELS) * sizeof *features);
#endif
            complete = true;
        }
        erbf_window_turn(&front->window);
        frames += ERBF_CHANNELS;
    }
    return complete;
}
