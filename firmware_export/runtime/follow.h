/* Following a band with no labels. Each steady hold is merged into one of a few patterns, which are running means of the
 * features as the band is worn. Pattern 0 is rest. All else follows from the patterns, in a cycle of small steps:
 *
 * 1. Place each pattern: turn it, project it, and see how well it fits the nearest neuron.
 * 2. Match patterns to neurons one to one, by auction. A window near a matched pattern is moved onto its neuron.
 * 3. Search all other turns for one that fits the patterns clearly better.
 *
 * An hour of one gesture is still one pattern, and the memory is only ever read. */

enum { ERBF_RESTING, ERBF_PLACING, ERBF_MATCHING, ERBF_SEARCHING };

#define ERBF_EFFORT_BITS 12

ERBF_INLINE int32_t erbf_centre_distance(const erbf_t *state, const int16_t *point, int neuron) {
    (void)state;
    return erbf_distance(point, ERBF_LEARNED(state, centre)[neuron], !ERBF_LEARNS);
}

ERBF_SHARED int erbf_nearest_centre(const erbf_t *state, const int16_t *point, int32_t *distance) {
    int32_t least = ERBF_FAR + 1;
    int nearest = 0;
    for (int neuron = 0, neurons = erbf_unit_count(state); neuron < neurons; neuron++) {
        const int32_t found = erbf_centre_distance(state, point, neuron);
        if (found < least) {
            least = found;
            nearest = neuron;
        }
    }
    *distance = least;
    return nearest;
}

/* The squared distance, less the part that a change of effort explains. */
ERBF_SHARED int32_t erbf_difference(const int16_t *point, const int16_t *other) {
    int16_t residual[ERBF_STRIDE] ERBF_ALIGNED;
    const int32_t distance = erbf_distance(point, other, false);
    if (distance >= ERBF_FOLLOW_APART) {
        return distance;
    }
    erbf_subtract(residual, point, other, false);
    const int32_t along = erbf_dot(0, erbf_effort_direction, true, residual, ERBF_STRIDE) >> ERBF_EFFORT_BITS;
    return distance - along * along;
}

static inline int32_t erbf_fit(int32_t distance, int32_t worst) {
    return distance >> ERBF_FOLLOW_FIT_SHIFT < worst ? distance >> ERBF_FOLLOW_FIT_SHIFT : worst;
}

/* ---- From windows to patterns ---- */

/* Moves the point onto a neuron, if a matched pattern is nearer than any. Returns the class, if it is not strange. */
static inline int erbf_recognize(erbf_t *state) {
    erbf_follower_t *follower = &state->follower;
    int32_t least;
    int neuron = erbf_nearest_centre(state, state->point, &least), nearest = -1;
    for (int pattern = 0; pattern < ERBF_PATTERNS; pattern++) {
        if (follower->cycle.neuron[pattern]) {
            const int32_t distance =
                erbf_distance(state->point, follower->points[pattern], false) + ERBF_FOLLOW_HANDICAP;
            if (distance < least) {
                least = distance;
                nearest = pattern;
            }
        }
    }
    if (nearest < 0) {
        erbf_copy_point(follower->point, state->point);
    } else {
        neuron = follower->cycle.neuron[nearest] - 1;
        erbf_subtract(follower->point, follower->points[nearest], ERBF_LEARNED(state, centre)[neuron], !ERBF_LEARNS);
        erbf_subtract(follower->point, state->point, follower->point, false);
    }
    return least <= ERBF_THRESHOLD ? erbf_unit_label(state, neuron) : ERBF_MAX_CLASSES;
}

/* Adds the window whose point is state->point to the hold, or starts again with it. */
static inline void erbf_gather(erbf_t *state, const int16_t *features) {
    erbf_follower_t *follower = &state->follower;
    if (follower->cycle.held == ERBF_HOLD) { /* It is complete, and has waited a window. */
        follower->cycle.held++;
        return;
    }
    if (!follower->cycle.held || erbf_difference(state->point, follower->anchor) > ERBF_FOLLOW_STEADY) {
        follower->cycle.held = 0;
        erbf_copy_point(follower->anchor, state->point);
    }
    const int kept = follower->cycle.held++ ? -1 : 0;
    ERBF_UNROLL_BY(8)
    for (int i = 0; i < ERBF_FEATURES; i++) {
        follower->hold[i] = (int16_t)((follower->hold[i] & kept) + (features[i] >> ERBF_HOLD_SHIFT));
    }
}

/* The gesture's pattern that this point is like, or else the lightest, emptied. The others fade. */
static inline int erbf_pattern_for(erbf_follower_t *follower, const int16_t *point) {
    erbf_cycle_t *cycle = &follower->cycle;
    int32_t least = ERBF_FOLLOW_ALIKE;
    int pattern = 0, lightest = 1;
    for (int other = 1; other < ERBF_PATTERNS; other++) {
        lightest = cycle->weight[other] < cycle->weight[lightest] ? other : lightest;
        const int32_t difference = cycle->weight[other] ? erbf_difference(point, follower->points[other]) : least;
        if (difference < least) {
            least = difference;
            pattern = other;
        }
    }
    /* Time does not count, so that rest and a long hold forget nothing. Running out of room shows a real change. */
    const bool crowded = !pattern && cycle->weight[lightest];
    if (!pattern) {
        pattern = lightest;
        cycle->weight[pattern] = 0;
        cycle->neuron[pattern] = 0;
    }
    const unsigned fade = crowded ? ERBF_FOLLOW_CROWDED_FADE : pattern != cycle->last ? ERBF_FOLLOW_FADE : 0;
    for (int other = 1; fade && other < ERBF_PATTERNS; other++) {
        cycle->weight[other] = (uint8_t)(cycle->weight[other] - ((cycle->weight[other] * fade + 64u) >> 8));
    }
    cycle->last = (uint8_t)pattern;
    return pattern;
}

/* Moves a mean toward a sample by a share in Q14. A share of 1 leaves nothing of what was there. */
static inline void erbf_approach(int16_t *mean, const int16_t *sample, int length, int32_t share) {
    ERBF_UNROLL_BY(8)
    for (int i = 0; i < length; i++) {
        mean[i] = (int16_t)(mean[i] + ((((int32_t)sample[i] - mean[i]) * share + 8192) >> 14));
    }
}

/* Merges a complete hold into its pattern. */
static inline void erbf_absorb(erbf_follower_t *follower, bool resting) {
    erbf_cycle_t *cycle = &follower->cycle;
    int16_t *mean = follower->hold, *point = follower->anchor; /* which the hold is done with */
    int32_t above_rest = 0;
    ERBF_UNROLL_BY(8)
    for (int i = 0; i < ERBF_FEATURES; i++) {
        mean[i] = (int16_t)((int32_t)mean[i] * (1 << ERBF_HOLD_SHIFT) / ERBF_HOLD + (1 << ERBF_HOLD_SHIFT >> 1));
        above_rest += (int32_t)mean[i] - follower->features[0][i];
    }
    erbf_project_turned(mean, cycle->turn, point);
    const int pattern =
        resting || (cycle->weight[0] && above_rest < ERBF_QUIET) ? 0 : erbf_pattern_for(follower, point);
    const int heavier = cycle->weight[pattern] + ERBF_FOLLOW_HOLD_WEIGHT;
    cycle->weight[pattern] = (uint8_t)(heavier < ERBF_FOLLOW_MAX_WEIGHT ? heavier : ERBF_FOLLOW_MAX_WEIGHT);
    const int32_t share = ((int32_t)ERBF_FOLLOW_HOLD_WEIGHT << 14) / cycle->weight[pattern];
    erbf_approach(follower->features[pattern], mean, ERBF_FEATURES, share);
    erbf_approach(follower->points[pattern], point, ERBF_STRIDE, share);
    cycle->held = 0;
    cycle->changed = cycle->weight[1] != 0;
}

/* ---- The cycle. Weights are at most 48, fits 255 and patterns 32, so a gain fits 15 bits and a score 20. ---- */

/* False if there is no other. The patterns in use come first. */
static inline bool erbf_next_pattern(erbf_follower_t *follower) {
    return ++follower->cycle.at < ERBF_PATTERNS && follower->counted[follower->cycle.at];
}

static inline int32_t erbf_present_score(const erbf_cycle_t *cycle) {
    return cycle->fit_sum + ERBF_FOLLOW_SLACK * cycle->weight_sum;
}

static inline void erbf_begin_cycle(erbf_follower_t *follower) {
    erbf_cycle_t *cycle = &follower->cycle;
    for (int pattern = 0; pattern < ERBF_PATTERNS; pattern++) {
        const uint8_t weight = cycle->weight[pattern];
        follower->counted[pattern] = weight < ERBF_FOLLOW_MAX_SAY ? weight : ERBF_FOLLOW_MAX_SAY;
    }
    cycle->phase = ERBF_PLACING;
    cycle->changed = false;
    cycle->at = 0;
    cycle->fit_sum = 0;
    cycle->weight_sum = 0;
}

static inline void erbf_place(erbf_t *state) {
    erbf_follower_t *follower = &state->follower;
    erbf_cycle_t *cycle = &follower->cycle;
    const int pattern = cycle->at;
    if (follower->counted[pattern]) { /* Rest may not have come yet. */
        int32_t distance;
        erbf_project_turned(follower->features[pattern], cycle->turn, follower->points[pattern]);
        erbf_nearest_centre(state, follower->points[pattern], &distance);
        follower->fit[pattern] = (uint8_t)erbf_fit(distance, ERBF_FOLLOW_WORST_FIT);
        cycle->waiting |= (uint32_t)1 << pattern;
    }
    if (pattern) {
        cycle->fit_sum += (int32_t)follower->counted[pattern] * follower->fit[pattern];
        cycle->weight_sum += follower->counted[pattern];
    }
    if (!erbf_next_pattern(follower)) {
        cycle->phase = ERBF_MATCHING;
        for (int neuron = 0; neuron < ERBF_SLOTS; neuron++) {
            ((volatile int16_t *)follower->price)[neuron] = 0; /* volatile: no call to memset */
            ((volatile uint8_t *)follower->holder)[neuron] = 0;
        }
    }
}

static inline void erbf_begin_turn(erbf_cycle_t *cycle) {
    cycle->at = 1;
    cycle->score = 0;
    cycle->seen = 0;
}

static inline void erbf_close_auction(erbf_follower_t *follower, int neurons) {
    erbf_cycle_t *cycle = &follower->cycle;
    cycle->wary = cycle->fit_sum > ERBF_FOLLOW_POOR_FIT * cycle->weight_sum;
    cycle->displaced = cycle->turn || cycle->fit_sum > ERBF_FOLLOW_CHANGED_FIT * cycle->weight_sum;
    int gestures = 0;
    for (int neuron = 0; neuron < neurons; neuron++) {
        gestures += follower->holder[neuron] > 1;
    }
    erbf_clear(cycle->neuron, sizeof cycle->neuron);
    for (int neuron = 0; gestures >= ERBF_WITNESSES && !cycle->doubt && neuron < neurons; neuron++) {
        if (follower->holder[neuron]) {
            cycle->neuron[follower->holder[neuron] - 1] = (uint8_t)(neuron + 1);
        }
    }
    cycle->phase = ERBF_SEARCHING;
    cycle->tried = 1;
    cycle->best_turn = cycle->turn;
    cycle->best_score = erbf_present_score(cycle) * ERBF_FOLLOW_CLEARLY_BETTER >> 8;
    erbf_begin_turn(cycle);
}

/* The first waiting pattern takes the neuron that gains it most, at a price that leaves it only just the best. */
static inline void erbf_bid(erbf_t *state, int rest) {
    erbf_follower_t *follower = &state->follower;
    erbf_cycle_t *cycle = &follower->cycle;
    const int neurons = erbf_unit_count(state);
    int pattern = 0, chosen = -1;
    while (!(cycle->waiting >> pattern & 1)) {
        pattern++;
    }
    cycle->waiting &= cycle->waiting - 1;
    /* Among patterns that fit well, one that does not is an untaught gesture, and must stay unknown. */
    const int32_t usual = ERBF_FOLLOW_REACH + ERBF_FOLLOW_REACH_PER_FIT * cycle->fit_sum / cycle->weight_sum;
    const int32_t detour = follower->fit[pattern] + ERBF_FOLLOW_DETOUR, reach = detour < usual ? detour : usual;
    int32_t best = 0, second = 0;
    for (int neuron = 0; neuron < neurons; neuron++) {
        if ((erbf_unit_label(state, neuron) == rest) == (pattern == 0)) {
            const int32_t fit = erbf_fit(erbf_centre_distance(state, follower->points[pattern], neuron), reach);
            const int32_t gain = follower->counted[pattern] * (reach - fit) - follower->price[neuron];
            if (gain > best) {
                second = best;
                best = gain;
                chosen = neuron;
            } else if (gain > second) {
                second = gain;
            }
        }
    }
    if (chosen >= 0) {
        if (follower->holder[chosen]) {
            cycle->waiting |= (uint32_t)1 << (follower->holder[chosen] - 1);
        }
        follower->price[chosen] = (int16_t)(follower->price[chosen] + best - second + ERBF_FOLLOW_LEAST_BID);
        follower->holder[chosen] = (uint8_t)(pattern + 1);
    }
    if (!cycle->waiting) {
        erbf_close_auction(follower, neurons);
    }
}

/* Takes the better turn if enough gestures speak for it. If too few do, and strongly, all action is held back. */
static inline void erbf_conclude(erbf_cycle_t *cycle) {
    uint32_t others = cycle->best_seen;
    cycle->phase = ERBF_RESTING;
    cycle->doubt = false;
    if (cycle->best_turn == cycle->turn) {
        return;
    }
    for (int witness = 1; witness < ERBF_WITNESSES; witness++) {
        others &= others - 1;
    }
    if (others) {
        cycle->turn = cycle->best_turn;
        cycle->held = 0;
        cycle->changed = true;
        erbf_clear(cycle->neuron, sizeof cycle->neuron);
    } else {
        const bool far_better = 2 * cycle->best_score < erbf_present_score(cycle);
        cycle->doubt = far_better && cycle->wary;
    }
}

/* Scores one pattern under one turn. A turn is dropped as soon as it cannot be the best. */
static inline void erbf_search(erbf_t *state, int rest) {
    erbf_follower_t *follower = &state->follower;
    erbf_cycle_t *cycle = &follower->cycle;
    const int pattern = cycle->at, beyond = cycle->turn + cycle->tried;
    const int turn = beyond < ERBF_TURNS ? beyond : beyond - ERBF_TURNS;
    int16_t *point = state->head.white; /* free until the next prediction */
    int32_t distance;
    erbf_project_turned(follower->features[pattern], turn, point);
    const int label = erbf_unit_label(state, erbf_nearest_centre(state, point, &distance));
    const int32_t fit = erbf_fit(distance, ERBF_FOLLOW_WORST_FIT);
    cycle->score += follower->counted[pattern] * (fit + ERBF_FOLLOW_SLACK);
    if (label != rest && fit < follower->fit[pattern]) {
        cycle->seen |= (uint32_t)1 << (label & 31);
    }
    if (cycle->score < cycle->best_score) {
        if (erbf_next_pattern(follower)) {
            return;
        }
        cycle->best_turn = (uint8_t)turn;
        cycle->best_score = cycle->score;
        cycle->best_seen = cycle->seen;
    }
    erbf_begin_turn(cycle);
    if (cycle->tried++ == ERBF_TURNS - 1) {
        erbf_conclude(cycle);
    }
}

/* The rest of a window's work, once it has been gathered. A repair takes the time of a step. */
ERBF_SHARED void erbf_follow(erbf_t *state, int repairs) {
    erbf_follower_t *follower = &state->follower;
    const int rest = erbf_rest(state), label = erbf_recognize(state);
    /* Beside a repair, a hold waits for a window that adds nothing to it. */
    if (follower->cycle.held >= ERBF_HOLD + repairs) {
        erbf_absorb(follower, label == rest);
        return;
    }
    for (int step = repairs; step < ERBF_FOLLOW_STEPS; step++) {
        if (follower->cycle.phase == ERBF_RESTING && follower->cycle.changed) {
            erbf_begin_cycle(follower);
        }
        if (follower->cycle.phase == ERBF_PLACING) {
            erbf_place(state);
        } else if (follower->cycle.phase == ERBF_MATCHING) {
            erbf_bid(state, rest);
        } else if (follower->cycle.phase == ERBF_SEARCHING) {
            erbf_search(state, rest);
        }
    }
}

#if ERBF_LEARNS
/* Stores the turn that brings the last gesture's pattern nearest to this class. */
static inline bool erbf_turn_to(erbf_t *state, int label) {
    const erbf_follower_t *follower = &state->follower;
    uint32_t least = ~(uint32_t)0;
    if (!follower->cycle.last || label == erbf_rest(state) || !erbf_class_samples(&state->memory, label)) {
        return false;
    }
    for (int turn = 0; turn < ERBF_TURNS; turn++) {
        int16_t point[ERBF_STRIDE] ERBF_ALIGNED;
        erbf_project_turned(follower->features[follower->cycle.last], turn, point);
        for (int neuron = 0; neuron < state->memory.neurons; neuron++) {
            const uint32_t distance = (uint32_t)erbf_centre_distance(state, point, neuron);
            const uint32_t cost = turn < ERBF_UPRIGHT_TURNS ? distance : 2 * distance + ERBF_FOLLOW_MIRROR_HANDICAP;
            if (state->memory.label[neuron] == label && cost < least) {
                least = cost;
                state->memory.turn = (uint8_t)turn;
            }
        }
    }
    erbf_band_restart(state);
    return true;
}
#endif
