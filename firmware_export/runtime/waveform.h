/* The front end for EMG and sound: filters, running sums, and features made from those sums.
 * ERBF_SUM_x is where that kind of sum starts among the window's sums. It is defined only if it is used. */

/* A block is worked through a lane at a time, which keeps that lane in registers, in runs this long. */
#define ERBF_RUN (ERBF_HOP < 64 ? ERBF_HOP : 64)
#define ERBF_LANES_EACH (ERBF_LANES / ERBF_CHANNELS)

static inline void erbf_front_start(erbf_front_t *front) {
    erbf_window_start(&front->window);
}

/* |value|, but 1 less if it is negative, which saves an instruction and is lost in the noise. */
ERBF_INLINE uint32_t erbf_magnitude(int32_t value) {
    return (uint32_t)(value ^ (value >> 31));
}

#define ERBF_SUM(kind) sums[ERBF_SUM_##kind / ERBF_LANES * stride]

/* Filters one sample and adds its terms to the lane's sums, which lie `stride` apart.
 * `beside` holds the lane before's output, and is left holding this one's. */
ERBF_INLINE void erbf_lane_step(erbf_lane_t *lane, uint32_t *sums, int stride, int index, erbf_sample_t sample,
                                int32_t *beside) {
    const int32_t now = erbf_filter(&lane->filter, sample, index), last = lane->last;
#ifdef ERBF_SUM_WL
    ERBF_SUM(WL) += erbf_magnitude(now - last);
#endif
#ifdef ERBF_SUM_MAV
    ERBF_SUM(MAV) += erbf_magnitude(now);
#endif
#ifdef ERBF_SUM_ND
    ERBF_SUM(ND) += erbf_magnitude(now - *beside);
    *beside = now;
#endif
#ifdef ERBF_SUM_LF
    ERBF_SUM(LF) += erbf_abs(now + lane->last_two);
    lane->last_two = now + last;
#endif
#ifdef ERBF_SUM_SQUARES
    const uint32_t square = erbf_abs(now) * erbf_abs(now); /* in halves: the sum needs 48 bits */
    ERBF_SUM(SQUARES) += square >> 16;
    (&ERBF_SUM(SQUARES))[stride] += square & 0xFFFF;
#endif
#ifdef ERBF_SUM_VALUES
    ERBF_SUM(VALUES) += (uint32_t)now;
#endif
#ifdef ERBF_SUM_ZC
    ERBF_SUM(ZC) += (last > 0 && now <= 0) || (last < 0 && now >= 0);
#endif
#ifdef ERBF_SUM_SSC
    const int32_t step = now - last, before = lane->last_step;
    ERBF_SUM(SSC) += (before > ERBF_NOISE && step < -ERBF_NOISE) || (before < -ERBF_NOISE && step > ERBF_NOISE);
    lane->last_step = step;
#endif
#ifdef ERBF_SUM_PEAK
    if (ERBF_SUM(PEAK) < erbf_abs(now)) {
        ERBF_SUM(PEAK) = erbf_abs(now);
    }
#endif
    lane->last = now;
    /* Not every set of features needs these. */
    (void)last;
    (void)beside;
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
#ifdef ERBF_SUM_LF
    to->last_two = from->last_two;
#endif
#ifdef ERBF_SUM_SSC
    to->last_step = from->last_step;
#endif
}

/* One lane's part of a run, on copies that can stay in registers. `beside` has an entry for each frame. */
ERBF_SHARED void erbf_lane_run(erbf_front_t *front, int index, const erbf_sample_t *sample, int32_t *beside,
                               int count) {
    const int32_t *const end = beside + count;
    erbf_lane_t lane;
    uint32_t sums[ERBF_SUMS / ERBF_LANES];
    erbf_lane_copy(&lane, front->lanes + index);
    ERBF_UNROLL
    for (int i = 0; i < ERBF_SUMS / ERBF_LANES; i++) {
        sums[i] = front->window.sums[index + i * ERBF_LANES];
    }
    do {
        erbf_lane_step(&lane, sums, 1, index, *sample, beside);
        sample += ERBF_CHANNELS;
        beside++;
        ERBF_SETTLE(sample);
    } while (beside != end);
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

/* At most ERBF_RUN frames. `volatile` stops the compiler from calling memset. */
ERBF_INLINE void erbf_front_add_run(erbf_front_t *front, const erbf_sample_t *frames, int count) {
    int32_t beside[ERBF_RUN + ERBF_RUN % 2]; /* zeros at first, since the first lane has no neighbour */
#ifdef ERBF_SUM_ND
    for (int i = 0; i < count; i += 2) {
        ((volatile int32_t *)beside)[i] = 0;
        ((volatile int32_t *)beside)[i + 1] = 0;
    }
#endif
#if ERBF_LANES_IN_RING
    int32_t first[ERBF_RUN];
    erbf_lane_run(front, 0, frames, beside, count);
    for (int i = 0; i < count; i++) {
        ((volatile int32_t *)first)[i] = beside[i];
    }
#endif
    for (int i = ERBF_LANES_IN_RING; i < ERBF_LANES; i++) {
        erbf_lane_run(front, i, frames + i / ERBF_LANES_EACH, beside, count);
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
    for (int i = 0; i < ERBF_LANES; i++) {
        ERBF_SETTLE(lane);
        erbf_lane_step(lane, front->window.sums + i, ERBF_LANES, i, frame[i / ERBF_LANES_EACH], &beside);
        lane++;
    }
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

/* How a feature's sum is read. */
enum { ERBF_FORM_PLAIN, ERBF_FORM_SIGNED, ERBF_FORM_CHANGE, ERBF_FORM_ENERGY, ERBF_FORM_ROOT };

/* The features of one kind, for every lane, from the window that is closing. Each is the sum's
 * logarithm in Q10 above a noise floor, or else the sum scaled to fill an int16. */
static inline void erbf_measure(erbf_front_t *front, int kind, int16_t *features) {
    const int first = erbf_rom_i16(erbf_measure_sum + kind), form = erbf_rom_i16(erbf_measure_form + kind);
    const uint32_t noise = (uint32_t)erbf_rom_i32(erbf_measure_floor + kind);
    const int32_t offset = erbf_rom_i32(erbf_measure_offset + kind);
    for (int lane = 0; lane < ERBF_LANES; lane++) {
        uint32_t total = erbf_window_total(&front->window, first + lane), lift = noise;
        int32_t octaves = 0;
        bool negative = false;
#if ERBF_HAS_CHANGE
        if (form == ERBF_FORM_CHANGE) {
            const uint32_t before = front->lanes[lane].last_total;
            front->lanes[lane].last_total = total + 1;
            total = before ? total + 1 - before : 0;
        }
#endif
        if (ERBF_HAS_SIGNED && (form == ERBF_FORM_SIGNED || form == ERBF_FORM_CHANGE)) {
            negative = (int32_t)total < 0;
            total = erbf_abs((int32_t)total);
        }
#ifdef ERBF_SUM_SQUARES
        if (form >= ERBF_FORM_ENERGY) {
            const uint32_t low = erbf_window_total(&front->window, first + ERBF_LANES + lane);
            total += low >> 16;
            if (total >> 15) {
                lift >>= 16;
                octaves = ERBF_Q16(16);
            } else {
                total = total << 16 | (low & 0xFFFF);
            }
        }
#endif
        total += lift;
        if (!ERBF_LOG_FEATURES && !total) {
            features[lane] = 0;
            continue;
        }
        octaves += erbf_log2(total);
        if (ERBF_HAS_ROOT && form == ERBF_FORM_ROOT) {
            octaves >>= 1;
        }
        const int32_t feature =
            ERBF_LOG_FEATURES ? (octaves - offset + 32) >> 6 : erbf_clamp(erbf_exp2(octaves - offset), 16);
        features[lane] = (int16_t)(negative ? -feature : feature);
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
        if (run > ERBF_RUN) {
            run = ERBF_RUN;
        }
        if (single) {
            erbf_front_add_frame(front, frames);
        } else {
            erbf_front_add_run(front, frames, (int)run);
        }
        erbf_window_count(&front->window, run);
        if (!erbf_window_room(&front->window)) {
            complete |= erbf_front_turn(front, features);
        }
        frames += (size_t)run * ERBF_CHANNELS;
        count -= run;
    }
    return complete;
}
