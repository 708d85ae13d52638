/* The front end for EMG and sound: frames go through the filters and into the sums, singly or in blocks. */

/* A block is worked through a lane at a time, which keeps that lane in registers, in runs this long. */
#define ERBF_RUN (ERBF_HOP / ERBF_STRIDE_FRAMES < 64 ? ERBF_HOP / ERBF_STRIDE_FRAMES : 64)
#define ERBF_EVEN_RUN (ERBF_RUN + ERBF_RUN % 2)
/* Samples taken in one pass of the loop, which saves moving the last two from register to register. */
#if ERBF_ARM_DSP && !defined(__OPTIMIZE_SIZE__) && !ERBF_HAS_ND /* which leaves no registers for it */
#define ERBF_GROUP 5
#else
#define ERBF_GROUP 1
#endif
#define ERBF_LANES_EACH (ERBF_LANES / ERBF_CHANNELS)

static inline void erbf_front_start(erbf_front_t *front) {
    erbf_window_start(&front->window);
}

/* Field by field, since copying a struct can call memcpy. */
ERBF_INLINE void erbf_lane_copy(erbf_lane_t *to, const erbf_lane_t *from) {
    to->filter.level = from->filter.level;
    to->last = from->last;
#if ERBF_NOTCH_TUNE
    to->filter.notch.band = from->filter.notch.band;
    to->filter.notch.low = from->filter.notch.low;
#endif
#if ERBF_BANDS
    to->filter.band.band = from->filter.band.band;
    to->filter.band.low = from->filter.band.low;
#endif
#ifdef ERBF_LOOKS_TWO_BACK
    to->second_last = from->second_last;
#endif
}

/* The comb's average for a lane's next sample. Without a comb it is never read. */
ERBF_INLINE int16_t *erbf_next_hum(erbf_front_t *front, int index) {
#if ERBF_COMB
    return front->hum[index] + front->phase;
#else
    (void)front;
    (void)index;
    return NULL;
#endif
}

/* Where a lane has got to in a run. `beside` and `row` have an entry for each sample. */
typedef struct {
    const erbf_sample_t *sample;
    int32_t *beside;
    int16_t *hum, *row;
} erbf_cursor_t;

ERBF_INLINE void erbf_lane_advance(erbf_lane_t *lane, uint32_t *sums, int index, erbf_cursor_t *at) {
    const int32_t curve = erbf_lane_step(lane, sums, 1, index, *at->sample, at->hum, at->beside);
    at->sample += ERBF_CHANNELS * ERBF_STRIDE_FRAMES;
    at->beside += ERBF_HAS_ND;
    if (ERBF_COMB) {
        at->hum++;
    }
    if (ERBF_HAS_SPATIAL) {
        *at->row++ = erbf_halve_curve(curve);
    }
    ERBF_SETTLE(at->sample);
    if (ERBF_COMB) {
        ERBF_SETTLE(at->hum);
    }
    if (ERBF_HAS_SPATIAL) {
        ERBF_SETTLE(at->row);
    }
}

/* One lane's part of a run, on copies that can stay in registers. */
ERBF_SHARED void erbf_lane_run(erbf_front_t *front, int index, const erbf_sample_t *sample, int32_t *beside,
                               int16_t *row, int count) {
    erbf_lane_t lane;
    uint32_t sums[ERBF_SUMS / ERBF_LANES];
    erbf_cursor_t at = {sample, beside, erbf_next_hum(front, index), row};
    erbf_lane_copy(&lane, front->lanes + index);
    ERBF_UNROLL
    for (int i = 0; i < ERBF_SUMS / ERBF_LANES; i++) {
        sums[i] = front->window.sums[index + i * ERBF_LANES];
    }
    int left = count;
#if ERBF_COMB /* The inner loops stop at the end of the comb. */
    left = ERBF_COMB - front->phase;
#endif
    for (;;) {
        left = left < count ? left : count;
        count -= left;
        for (; left >= ERBF_GROUP; left -= ERBF_GROUP) {
            ERBF_UNROLL
            for (int i = 0; i < ERBF_GROUP; i++) {
                erbf_lane_advance(&lane, sums, index, &at);
            }
        }
        for (; ERBF_GROUP > 1 && left; left--) {
            erbf_lane_advance(&lane, sums, index, &at);
        }
        if (!ERBF_COMB || !count) {
            break;
        }
        at.hum -= ERBF_COMB;
        left = ERBF_COMB;
    }
    erbf_lane_copy(front->lanes + index, &lane);
    ERBF_UNROLL
    for (int i = 0; i < ERBF_SUMS / ERBF_LANES; i++) {
        front->window.sums[index + i * ERBF_LANES] = sums[i];
    }
}

#if ERBF_LANES_IN_RING
/* The first lane took its neighbour for 0, since that is the last, which had yet to come. */
ERBF_INLINE void erbf_close_ring(erbf_front_t *front, int32_t first, int32_t last) {
    front->window.sums[ERBF_SUM_ND] += erbf_magnitude(first - last) - erbf_magnitude(first);
}
#endif

/* The spatial sums need the rows of three lanes in turn, and in the end those of the first two again. */
#define ERBF_ROWS (ERBF_HAS_SPATIAL ? 5 : 1)
#define ERBF_ROW(lane) rows[((lane) < 2 ? (lane) : 2 + (lane) % 3) * ERBF_HAS_SPATIAL]

/* At most ERBF_RUN samples. It stands apart, so that its rows are off the stack before a window is projected.
 * `volatile` stops the compiler from calling memset. */
ERBF_SHARED void erbf_front_add_run(erbf_front_t *front, const erbf_sample_t *frames, int count) {
    int32_t beside[ERBF_HAS_ND ? ERBF_EVEN_RUN : 2]; /* zeros at first, since the first lane has no neighbour */
    int16_t rows[ERBF_ROWS][ERBF_HAS_SPATIAL ? ERBF_EVEN_RUN : 2] ERBF_ALIGNED;
    for (int i = 0; ERBF_HAS_ND && i < count; i += 2) {
        ((volatile int32_t *)beside)[i] = 0;
        ((volatile int32_t *)beside)[i + 1] = 0;
    }
    for (int i = 0; ERBF_HAS_SPATIAL && count % 2 && i < ERBF_ROWS; i++) {
        rows[i][count] = 0;
    }
#if ERBF_LANES_IN_RING
    int32_t first[ERBF_RUN];
#endif
    ERBF_UNROLL_BY(12)
    for (unsigned i = 0; i < ERBF_LANES + 2 * ERBF_HAS_SPATIAL; i++) {
        if (i < ERBF_LANES) {
            erbf_lane_run(front, (int)i, frames + i / ERBF_LANES_EACH, beside, ERBF_ROW(i), count);
        }
        if (ERBF_HAS_SPATIAL && i >= 2) {
            const unsigned lane = i % ERBF_LANES, before = (i - 1) % ERBF_LANES;
            erbf_add_spatial_rows(front->window.sums + lane, ERBF_ROW(lane), ERBF_ROW(before), ERBF_ROW(i - 2), count);
        }
#if ERBF_LANES_IN_RING
        for (int at = 0; !i && at < count; at++) {
            ((volatile int32_t *)first)[at] = beside[at];
        }
#endif
    }
#if ERBF_LANES_IN_RING
    for (int i = 0; i < count; i++) {
        erbf_close_ring(front, first[i], beside[i]);
    }
#endif
}

ERBF_INLINE void erbf_front_add_frame(erbf_front_t *front, const erbf_sample_t *frame) {
    erbf_lane_t *lane = front->lanes;
    int32_t beside = 0;
    int16_t curves[ERBF_HAS_SPATIAL ? ERBF_LANES : 1];
    for (int i = 0; i < ERBF_LANES; i++) {
        ERBF_SETTLE(lane);
        const int32_t curve = erbf_lane_step(lane, front->window.sums + i, ERBF_LANES, i, frame[i / ERBF_LANES_EACH],
                                             erbf_next_hum(front, i), &beside);
        if (ERBF_HAS_SPATIAL) {
            curves[i] = erbf_halve_curve(curve);
        }
        lane++;
    }
#if ERBF_HAS_SPATIAL
    int16_t before = curves[ERBF_LANES - 1], second = curves[(2 * ERBF_LANES - 2) % ERBF_LANES];
    ERBF_UNROLL_BY(8)
    for (int i = 0; i < ERBF_LANES; i++) {
        erbf_add_spatial(front->window.sums + i, curves[i], before, second);
        second = before;
        before = curves[i];
    }
#else
    (void)curves;
#endif
#if ERBF_LANES_IN_RING
    erbf_close_ring(front, front->lanes[0].last, beside);
#endif
}

/* Takes the first frame as the level that the input has always had, so that an offset makes no step. */
ERBF_SHARED void erbf_front_prime(erbf_front_t *front, const erbf_sample_t *frame) {
    for (int i = 0; i < ERBF_LANES; i++) {
        front->lanes[i].filter.level = erbf_widen(frame[i / ERBF_LANES_EACH]);
    }
}

/* For when a window opens or closes. If one is complete, it writes the features and returns true. */
ERBF_SHARED bool erbf_front_turn(erbf_front_t *front, int16_t *features) {
    const bool complete = front->window.to_close == 0;
    for (int kind = 0; complete && kind < ERBF_FEATURES / ERBF_LANES; kind++) {
        erbf_measure(front, kind, features + kind * ERBF_LANES);
    }
    erbf_window_turn(&front->window);
    return complete;
}

/* Takes frames, and writes the features if they complete a window. */
ERBF_INLINE bool erbf_front_push(erbf_front_t *front, const erbf_sample_t *frames, uint16_t count, int16_t *features) {
    const bool single = ERBF_KNOWN(count == 1); /* erbf_push then compiles to no loop, and no code for runs */
    bool complete = false;
    if (count && !front->window.started) {
        erbf_front_prime(front, frames);
    }
    while (count) {
        uint16_t run = single ? 1 : erbf_window_room(&front->window);
        if (run > count) {
            run = count;
        }
        if (run > ERBF_RUN * ERBF_STRIDE_FRAMES) {
            run = ERBF_RUN * ERBF_STRIDE_FRAMES;
        }
        /* Of every stride, the last frame is used, and so a window ends on one. */
        const unsigned skipped = (front->window.to_open - 1u) % ERBF_STRIDE_FRAMES;
        const unsigned used = (run + ERBF_STRIDE_FRAMES - 1u - skipped) / ERBF_STRIDE_FRAMES;
        if (used && single) {
            erbf_front_add_frame(front, frames);
        } else if (used) {
            erbf_front_add_run(front, frames + skipped * ERBF_CHANNELS, (int)used);
        }
#if ERBF_COMB
        front->phase = (uint16_t)(front->phase + used);
        while (front->phase >= ERBF_COMB) {
            front->phase -= ERBF_COMB;
        }
#endif
        erbf_window_count(&front->window, run);
        if (!erbf_window_room(&front->window)) {
            complete |= erbf_front_turn(front, features);
        }
        frames += (size_t)run * ERBF_CHANNELS;
        count -= run;
    }
    return complete;
}
