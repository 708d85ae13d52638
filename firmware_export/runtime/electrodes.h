/* Telling a bad electrode from a good one, and doing without it. Muscles are wide and electrodes are close, so a
 * healthy channel's level is never much further from the others' than it was in training. */

#define ERBF_NEVER 32767
#define ERBF_MARK_SHIFT 7
#define ERBF_MARK_CHANGED 8 /* by how much a bad channel's level must move before it is trusted again */
#define ERBF_FLAT_HASTE 4   /* A flat channel is plain to see, but the filters take long to fall silent. */
#define ERBF_REPAIR_BITS 12
#define ERBF_SPARE_CHANNELS (ERBF_CHANNELS / 4)
#define ERBF_BIT(channel) ((uint32_t)1 << (channel))

/* Of those that are not flat, or ERBF_NEVER. The quietest may itself be a channel that is dying. */
static inline int32_t erbf_second_quietest(const int16_t *levels) {
    int quietest = ERBF_NEVER, second = ERBF_NEVER;
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        const int level = levels[channel];
        if (level < second && level >= ERBF_FAULT_FLAT) {
            second = level < quietest ? quietest : level;
            quietest = level < quietest ? level : quietest;
        }
    }
    return second;
}

/* Counts a window for or against one channel that looks wrong, or did of late. */
ERBF_SHARED void erbf_judge_channel(erbf_electrodes_t *electrodes, int channel, int level, bool wrong) {
    const bool named = (electrodes->faults & ERBF_BIT(channel)) != 0;
    const int mark = level >> ERBF_MARK_SHIFT, moved = mark - electrodes->mark[channel];
    int count = electrodes->count[channel];
    if (wrong) {
        count += level < ERBF_FAULT_FLAT ? ERBF_FLAT_HASTE : 1;
        electrodes->mark[channel] = (uint8_t)mark;
        if (named || count >= ERBF_FAULT_PATIENCE) {
            electrodes->faults |= ERBF_BIT(channel);
            electrodes->bad = (uint8_t)(electrodes->bad + !named);
            count = ERBF_FAULT_PATIENCE;
            /* Only a channel that can be done without is kept waiting, so that the action is not. */
            if (electrodes->watchful && electrodes->bad <= ERBF_SPARE_CHANNELS) {
                count = electrodes->watchful = ERBF_FAULT_PROBATION;
            }
        } else {
            electrodes->suspect = true;
        }
    } else if (!named) {
        count = 0;
    } else if (moved <= ERBF_MARK_CHANGED && moved >= -ERBF_MARK_CHANGED) {
        /* Noise hides among the other channels while they are loud, but it has not gone. */
        count = count < ERBF_FAULT_PATIENCE ? ERBF_FAULT_PATIENCE : count;
    } else if (!--count) {
        electrodes->faults ^= ERBF_BIT(channel);
        electrodes->bad--;
        electrodes->watchful = ERBF_FAULT_PROBATION;
    }
    electrodes->count[channel] = (uint8_t)count;
}

ERBF_SHARED void erbf_find_faults(erbf_electrodes_t *electrodes, const int16_t *features) {
    const int16_t *levels = features + ERBF_FAULT_FIRST;
    const int32_t second = erbf_second_quietest(levels);
    const int32_t below = second < ERBF_NEVER ? second - ERBF_FAULT_BELOW : 0, above = second + ERBF_FAULT_ABOVE;
    const int32_t low = below > ERBF_FAULT_FLAT ? below : ERBF_FAULT_FLAT;
    const int32_t high = above < ERBF_FAULT_CEILING ? above : ERBF_FAULT_CEILING;
    int32_t left = levels[ERBF_CHANNELS - 1];
    electrodes->suspect = false;
    if (electrodes->watchful) {
        electrodes->watchful--;
    }
    ERBF_UNROLL_BY(8)
    for (int channel = 0; channel < ERBF_CHANNELS; channel++) {
        const int32_t level = levels[channel], right = levels[channel + 1 < ERBF_CHANNELS ? channel + 1 : 0];
        /* A quarter of its own level counts too, since a swamped channel is loud. */
        const int32_t beside =
            level + ((level < ERBF_FAULT_LOUD ? level : ERBF_FAULT_LOUD) >> 2) - ERBF_FAULT_ABOVE_NEIGHBOURS;
        const bool wrong =
            level < low || level > high || (beside > left && beside > right && left >= low && right >= low);
        if (ERBF_RARELY(wrong || electrodes->count[channel])) {
            erbf_judge_channel(electrodes, channel, (int)level, wrong);
        }
        left = level;
    }
}

/* Sets each feature that a channel spoils to its usual value, or else to its regression on the others.
 * A row's weights sum to less than 2^15 and its bias is within 2^30, so the sum fits. */
ERBF_SHARED void erbf_estimate(int16_t *features, int channel, bool usual) {
    for (int row = channel * ERBF_SPOILED; row < (channel + 1) * ERBF_SPOILED; row++) {
        const int at = erbf_rom_i16(erbf_spoiled + row);
        if (usual) {
            features[at] = erbf_rom_i16(erbf_usual + at);
        } else {
            const int32_t sum =
                erbf_dot(erbf_rom_i32(erbf_repair_bias + row), erbf_repair[row], true, features, ERBF_FEATURE_STRIDE);
            features[at] = (int16_t)erbf_clamp(sum >> ERBF_REPAIR_BITS, 16);
        }
    }
}

/* For features in the order of training, and a bit for each of their bad channels. */
static inline void erbf_repair_channels(int16_t *features, uint32_t bad) {
    /* One channel's estimates need nothing else. Several lean on each other, so they start as usual and go round twice. */
    for (int round = bad & (bad - 1) ? 0 : 2; round < 3; round++) {
        int channel = 0;
        for (uint32_t left = bad; left; left >>= 1) {
            if (left & 1) {
                erbf_estimate(features, channel, round == 0);
            }
            channel++;
        }
    }
}
