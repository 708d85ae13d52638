/* Finding sniffs in an endless stream. Frames are summed in ticks, and the channels are weighed into one response.
 * A sniff opens when that, having been calm, rises above the older half of the ticks that are kept. Those become its
 * baseline, so it is just the sniff that one would have started by hand there. It counts once it has stood high. */

#ifdef ERBF_LEAD_TICKS
/* The weights' sizes add up to 2^14 at most, so a response fits 30 bits and the difference of two fits 31. */
ERBF_SHARED int32_t erbf_response(const int32_t *sums) {
    int32_t response = 0;
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        response += sums[channel] / (int32_t)ERBF_TICK_FRAMES * erbf_rom_i16(erbf_onset_weights + channel);
    }
    return response;
}

/* The trainer makes the baseline a whole number of ticks, and the first segment longer than the rest of them. */
static inline void erbf_open_sniff(erbf_front_t *front) {
    erbf_clear(front->sums, sizeof front->sums);
    front->frames = front->part = 0;
    front->spoiled = true;
    for (uint8_t tick = 0; tick < ERBF_LEAD_TICKS; tick++) {
        for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
            front->sums[channel] += front->watcher.sums[tick][channel];
        }
        front->frames = (uint16_t)(front->frames + ERBF_TICK_FRAMES);
        if (tick == ERBF_LEAD_TICKS / 2 - 1) {
            erbf_end_part(front);
        }
    }
}

static inline void erbf_end_tick(erbf_front_t *front) {
    erbf_watcher_t *watcher = &front->watcher;
    const int32_t response = erbf_response(watcher->sums[ERBF_LEAD_TICKS - 1]);
    int32_t air = -ERBF_INT32_MAX;
    for (uint8_t tick = 0; tick < ERBF_LEAD_TICKS / 2; tick++) {
        const int32_t earlier = erbf_response(watcher->sums[tick]);
        air = earlier > air ? earlier : air;
    }
    if (response - air < ERBF_ONSET_RISE / 4) {
        watcher->calm = watcher->seen == ERBF_LEAD_TICKS / 2; /* Any sooner, a warm-up could look calm. */
    } else if (response - air >= ERBF_ONSET_RISE && watcher->calm && (front->spoiled || erbf_front_idle(front))) {
        erbf_open_sniff(front);
        watcher->calm = false;
        watcher->air = air;
        watcher->high = 0;
    }
    if (front->spoiled && response - watcher->air >= ERBF_ONSET_HEIGHT && ++watcher->high == ERBF_LEAD_TICKS / 2) {
        front->spoiled = false;
    }
}

static inline bool erbf_front_watch(erbf_front_t *front, const erbf_sample_t *frame, int16_t *features) {
    erbf_watcher_t *watcher = &front->watcher;
    int32_t *newest = watcher->sums[ERBF_LEAD_TICKS - 1];
    if (!watcher->seen) {
        front->part = ERBF_SEGMENTS + 1;
    }
    const bool complete = erbf_front_push(front, frame, 1, features) && !front->spoiled;
    erbf_add_levels(newest, frame);
    if (++watcher->frames < ERBF_TICK_FRAMES) {
        return complete;
    }
    const bool first = !watcher->seen;
    if (watcher->seen < ERBF_LEAD_TICKS / 2) {
        watcher->seen++;
    }
    if (!first) {
        erbf_end_tick(front);
    }
    /* The first tick also stands in for those before it. */
    for (uint8_t tick = 0; tick < ERBF_LEAD_TICKS - 1; tick++) {
        erbf_copy(watcher->sums[tick], first ? newest : watcher->sums[tick + 1], sizeof watcher->sums[0]);
    }
    erbf_clear(newest, sizeof watcher->sums[0]);
    watcher->frames = 0;
    return complete;
}

ERBF_PUBLIC_SHARED bool erbf_watch(erbf_t *state, const erbf_sample_t *frame) {
#ifdef ERBF_INTERRUPTS
    const uint8_t slot = erbf_begin_push(state);
    const bool complete = erbf_front_watch(&state->front, frame, state->exchange.slots[slot - 1]);
    if (complete) {
        erbf_set_flag(&state->exchange.newest, slot);
    }
    erbf_set_flag(&state->exchange.idle, erbf_front_idle(&state->front));
#else
    const bool complete = erbf_front_watch(&state->front, frame, state->features);
    if (complete) {
        erbf_project(state);
    }
#endif
    return complete;
}
#else
/* With no onsets to go by, each sniff follows the last. Other kinds of model are never idle. */
ERBF_PUBLIC bool erbf_watch(erbf_t *state, const erbf_sample_t *frame) {
    if (erbf_idle(state)) {
        erbf_restart(state);
    }
    return erbf_push(state, frame);
}
#endif
