/* The end of a lesson, which must not harm the classes that it left out.
 *
 * When a sensor drifts, every class moves. Those that are taught follow, and then take the samples of those that were
 * left where they were. So a lesson that leaves classes out keeps the shared covariance, and may move no centre far. */

#if ERBF_LEARNS
/* A squared move may be 2^-this of the squared distance to the nearest class that is left out. A gesture is never made
 * the same way twice, so it gets more, and also 2^ERBF_EFFORT_LEEWAY times its squared move along the effort. */
#define ERBF_LEEWAY (ERBF_EFFORT_STEPS ? 1 : 10)
#define ERBF_EFFORT_LEEWAY 2
#define ERBF_THRESHOLD_LEEWAY 4            /* the most that a wide threshold can excuse */
#define ERBF_LOST_BANK (ERBF_NO_BANK + 1u) /* a read has failed */

/* Finds the memory from before the lesson. */
ERBF_SHARED void erbf_find_before(erbf_t *state) {
    state->lesson.bank = ERBF_NO_BANK;
#if !ERBF_KEEPS_COPY
    if (state->storage.read) {
        erbf_record_t record;
        erbf_survey_t survey;
        erbf_survey(&state->storage, &survey, &record);
        state->lesson.bank = survey.newest;
    }
#endif
}

/* Writes to `out` what a field of the memory held before the lesson. `out` may be that field. */
ERBF_SHARED void erbf_recall(erbf_t *state, const void *field, void *out, size_t size) {
    size_t at = (size_t)((const uint8_t *)field - (const uint8_t *)&state->memory);
#if ERBF_KEEPS_COPY
    erbf_copy(out, (const uint8_t *)&state->before + at, size);
#else
    uint32_t word = 0;
    for (size_t i = 0; i < size; i++) {
        if (state->lesson.bank < ERBF_NO_BANK && (!i || at % 4u == 0) &&
            !state->storage.read(state->storage.context, state->lesson.bank,
                                 (uint32_t)(ERBF_RECORD_BYTES + at / 4u * 4u), &word, 4u)) {
            state->lesson.bank = ERBF_LOST_BANK;
        }
        ((volatile uint8_t *)out)[i] =
            state->lesson.bank < ERBF_NO_BANK ? ((const uint8_t *)&word)[at % 4u] : erbf_rom_u8(erbf_factory + at);
        at++;
    }
#endif
}

static inline void erbf_recall_covariance(erbf_t *state) {
    erbf_memory_t *memory = &state->memory;
    erbf_recall(state, memory->scatter[0], memory->scatter[0], sizeof memory->scatter[0]);
    erbf_recall(state, memory->weight, memory->weight, sizeof memory->weight[0]);
}

/* What comes from storage is held to the ranges that the arithmetic relies on. */
static inline void erbf_recall_centre(erbf_t *state, int former, int16_t *centre) {
    erbf_recall(state, state->memory.centre[former], centre, sizeof state->memory.centre[0]);
    for (int i = 0; i < ERBF_DIMS; i++) {
        centre[i] = (int16_t)erbf_clamp(centre[i], ERBF_POINT_BITS);
    }
}

/* The old self of a neuron is the nearest one that its class had before the lesson. Writes its centre and returns its
 * count, or 0 if the class is new. */
ERBF_INLINE uint16_t erbf_old_self(erbf_t *state, int neuron, int16_t *centre) {
    const erbf_memory_t *memory = &state->memory;
    const int label = erbf_former_label(&state->lesson, memory->label[neuron]);
    int32_t least = ERBF_FAR + 1;
    int nearest = -1;
    uint16_t count = 0;
    for (int former = 0; former < ERBF_SLOTS; former++) {
        uint8_t its_label;
        erbf_recall(state, memory->label + former, &its_label, 1);
        if (its_label != label) {
            continue;
        }
        erbf_recall(state, memory->count + former, &count, sizeof count);
        erbf_recall_centre(state, former, centre);
        const int32_t distance = erbf_point_distance(centre, memory->centre[neuron]);
        if (count && distance < least) {
            least = distance;
            nearest = former;
        }
    }
    if (nearest < 0) {
        return 0;
    }
    erbf_recall_centre(state, nearest, centre);
    erbf_recall(state, memory->count + nearest, &count, sizeof count);
    return count < ERBF_MAX_COUNT ? count : ERBF_MAX_COUNT;
}

/* Whether a class had more than one neuron before the lesson. */
ERBF_SHARED bool erbf_had_several(erbf_t *state, int label) {
    const int former = erbf_former_label(&state->lesson, label);
    int found = 0;
    uint8_t neurons, its_label;
    erbf_recall(state, &state->memory.neurons, &neurons, 1);
    for (int n = 0; n < neurons && n < ERBF_SLOTS; n++) {
        erbf_recall(state, state->memory.label + n, &its_label, 1);
        found += its_label == former;
    }
    return found > 1;
}

/* Whether a neuron, which was at `start` and `had` so many samples, now endangers the classes left out. */
ERBF_SHARED bool erbf_moved_too_far(const erbf_t *state, int neuron, const int16_t *start, uint16_t had) {
    const erbf_memory_t *memory = &state->memory;
    const int16_t *end = memory->centre[neuron];
    const int32_t move = erbf_point_distance(start, end);
    int32_t room = ERBF_FAR;
    for (int n = 0; n < memory->neurons; n++) {
        if (state->lesson.misses[memory->label[n]] == ERBF_UNTAUGHT) {
            const int32_t distance = erbf_point_distance(start, memory->centre[n]);
            room = distance < room ? distance : room;
        }
    }
    /* More samples move a mean by chance too. In training, each axis has a variance of 1, in Q10. */
    const int32_t heart = ERBF_HEART * ERBF_DIMS * 1024L;
    const int32_t chance = heart / (int32_t)had - heart / (int32_t)memory->count[neuron];
    int32_t leeway = room >> ERBF_LEEWAY;
#if ERBF_LEEWAY > ERBF_THRESHOLD_LEEWAY && ERBF_THRESHOLD < ERBF_FAR
    /* But a model of few samples fits them too well, and its threshold shows how much more widely new ones scatter. */
    const int32_t wide = ERBF_THRESHOLD / 2 / (int32_t)had - ERBF_THRESHOLD / 2 / (int32_t)memory->count[neuron];
    if (wide > leeway) {
        leeway = wide < room >> ERBF_THRESHOLD_LEEWAY ? wide : room >> ERBF_THRESHOLD_LEEWAY;
    }
#endif
    const int32_t excess = move - (chance > leeway ? chance : leeway) - 2 * ERBF_DIMS; /* less rounding */
#if ERBF_EFFORT_STEPS
    /* Below ERBF_FAR, both vectors are shorter than 2^15, so their products fit. They wrap for no real effort. */
    uint32_t along = 0, step = 0;
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t effort = erbf_rom_i16(erbf_effort + i);
        along += (uint32_t)(effort * (end[i] - start[i]));
        step += (uint32_t)(effort * effort);
    }
    if (move < ERBF_FAR && along && step) {
        return excess >
               erbf_exp2(2 * erbf_log2(erbf_abs((int32_t)along)) - erbf_log2(step) + ERBF_Q16(ERBF_EFFORT_LEEWAY));
    }
#endif
    return excess > 0;
}

/* After a change of gain, halfway to its old self would be a level that no gesture has, and `speed` counts from there. */
static inline bool erbf_same_gain(erbf_t *state) {
#if ERBF_FOLLOWS_LEVEL && ERBF_HAS_ACTION && ERBF_QUIET_CLASS == ERBF_TRAINED_REST /* Only a true rest can tell. */
    int32_t before;
    erbf_recall(state, &state->memory.level_shift, &before, sizeof before);
    return erbf_abs(state->memory.level_shift - before) <= erbf_abs(ERBF_USUAL_LEVEL) >> 4;
#else
    (void)state;
    return true;
#endif
}

/* Makes the lesson harmless where that can be done. False if it would still do harm.
 *
 * A recalibrated neuron is merged with its old self, if that is near. A recalibration that leaves classes out so
 * becomes an ordinary lesson. In a whole one, a gesture that has hardly moved meets its old self halfway, since the
 * lesson may have been at one effort and training at many. If most have, the old covariance stays too. */
ERBF_SHARED bool erbf_settle(erbf_t *state, bool partial) {
    erbf_memory_t *memory = &state->memory;
    int16_t old[ERBF_STRIDE] ERBF_ALIGNED;
    int32_t votes = 0;
    const int32_t limit = (partial && ERBF_EFFORT_STEPS ? ERBF_COVER : ERBF_HEART) * erbf_typical_distance(memory);
    for (int n = 0; n < memory->neurons; n++) {
        const uint16_t count =
            state->lesson.misses[memory->label[n]] == ERBF_UNTAUGHT ? 0 : erbf_old_self(state, n, old);
        if (count && state->lesson.stage == ERBF_RECALIBRATING) {
            if (partial && erbf_had_several(state, memory->label[n])) {
                return false; /* One new neuron cannot be merged back into several old ones. */
            }
            const uint16_t own = memory->count[n];
            if (erbf_point_distance(old, memory->centre[n]) <= limit) {
                erbf_move(memory, n, old, partial || count < own ? count : own, 0, limit, state->head.white);
                votes += own;
            } else {
                votes -= own;
            }
        }
        if (count && partial && !erbf_is_new(memory, memory->label[n]) && erbf_moved_too_far(state, n, old, count)) {
            return false;
        }
    }
    if (!partial && votes > 0) {
        erbf_recall_covariance(state);
    }
    return true;
}

#if ERBF_DRIFT_WEIGHT
/* Sensors go on drifting the way they did. So each centre's move is added to the shared covariance, and a sample that
 * has moved along there is then still near its class. */
ERBF_SHARED void erbf_expect_drift(erbf_t *state) {
    erbf_memory_t *memory = &state->memory;
    int16_t *move = state->head.white; /* free until the next prediction */
    for (int n = 0; n < memory->neurons; n++) {
        const int32_t distance = erbf_old_self(state, n, move) ? erbf_point_distance(move, memory->centre[n]) : 0;
        erbf_subtract(move, move, memory->centre[n], false);
        for (int i = 0; i < ERBF_DRIFT_WEIGHT && distance && distance < ERBF_FAR / 4; i++) {
            erbf_scatter(memory, 0, move, ERBF_ONE_Q14);
        }
    }
}
#endif

/* Goes back to before the lesson, and keeps the reason for erbf_still_needed and erbf_broken_channel. */
ERBF_SHARED void erbf_take_back(erbf_t *state, bool harmful) {
    erbf_lesson_t *lesson = &state->lesson;
    erbf_recall(state, &state->memory, &state->memory, sizeof state->memory);
    if (lesson->bank == ERBF_LOST_BANK || !erbf_memory_valid(&state->memory)) {
        erbf_reset(state); /* as erbf_load would */
    }
    for (int label = ERBF_MAX_CLASSES - 1; label >= 0; label--) { /* Forgotten classes are back among the others. */
        const int former = erbf_former_label(lesson, label);
        const uint8_t misses = harmful ? lesson->misses[label] : 0;
        lesson->misses[label] = 0;
        if (former < ERBF_MAX_CLASSES) {
            lesson->misses[former] = misses;
        }
    }
    lesson->stage = ERBF_REFUSED;
    state->nearest = 0;
}

ERBF_PUBLIC_SHARED bool erbf_finish(erbf_t *state) {
    erbf_lesson_t *lesson = &state->lesson;
    bool partial = false;
    if (lesson->stage < ERBF_TEACHING) {
        return lesson->stage != ERBF_REFUSED;
    }
    for (int label = state->memory.classes - 1; label >= 0; label--) {
        if (!erbf_class_samples(&state->memory, label)) {
            erbf_forget(state, label); /* It was added, and never got a sample. */
        } else if (lesson->misses[label] == ERBF_UNTAUGHT) {
            partial = true;
        }
    }
    erbf_find_before(state);
    if (partial && lesson->reshaped) {
        erbf_recall_covariance(state);
#if ERBF_FOLLOWS_LEVEL
        erbf_recall(state, &state->memory.level_shift, &state->memory.level_shift, sizeof state->memory.level_shift);
#endif
    }
#if ERBF_FOLLOWS_LEVEL
    if (!partial && lesson->stage == ERBF_RECALIBRATING) {
        erbf_settle_level(state);
    }
#endif
    for (int label = 0; label < state->memory.classes && !partial && lesson->stage == ERBF_RECALIBRATING; label++) {
        if (erbf_is_new(&state->memory, label)) {
            state->memory.name_index[label] = ERBF_TAUGHT_NAME;
        }
    }
    const bool broken = erbf_broken_channel(state) >= 0;
#if ERBF_DRIFT_WEIGHT
    if (!partial && lesson->stage == ERBF_RECALIBRATING) {
        erbf_expect_drift(state);
    }
#endif
    const bool harmful =
        !broken && (partial || (ERBF_EFFORT_STEPS && lesson->stage == ERBF_RECALIBRATING && erbf_same_gain(state))) &&
        !erbf_settle(state, partial);
    if (broken || harmful || lesson->bank == ERBF_LOST_BANK || !erbf_memory_valid(&state->memory)) {
        erbf_take_back(state, harmful);
    } else {
        lesson->stage = ERBF_NO_LESSON;
    }
    state->head.fresh = false;
    erbf_band_restart(state);
    return lesson->stage != ERBF_REFUSED;
}
#endif
