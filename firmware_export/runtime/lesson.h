/* Teaching. A lesson is any number of these calls, and ends with erbf_finish. */

#if ERBF_LEARNS
#define ERBF_FEATURE_RAIL 32767
#define ERBF_POINT_RAIL 16383
#define ERBF_LEVEL_SHIFT_BITS 26
#define ERBF_UNTAUGHT 255 /* in `misses`: the lesson has had no sample of this class */

enum { ERBF_NO_LESSON, ERBF_REFUSED, ERBF_TEACHING, ERBF_RECALIBRATING };

typedef char erbf_memory_has_no_padding[sizeof(erbf_memory_t) == ERBF_MEMORY_BYTES ? 1 : -1];

static inline bool erbf_at_rail(const int16_t *vector, int length, int32_t rail) {
    while (length--) {
        if (vector[length] >= rail || vector[length] <= -rail) {
            return true;
        }
    }
    return false;
}

ERBF_SHARED void erbf_mark_untaught(erbf_lesson_t *lesson) {
    for (int label = 0; label < ERBF_MAX_CLASSES; label++) {
        ((volatile uint8_t *)lesson->misses)[label] = ERBF_UNTAUGHT;
    }
}

/* Whatever changes the memory calls this first. */
static inline void erbf_open_lesson(erbf_t *state) {
    if (ERBF_RARELY(state->lesson.stage < ERBF_TEACHING)) {
        erbf_clear(&state->lesson, sizeof state->lesson);
        erbf_mark_untaught(&state->lesson);
        state->lesson.stage = ERBF_TEACHING;
#if ERBF_KEEPS_COPY
        erbf_copy(&state->before, &state->memory, sizeof state->memory);
#endif
    }
}

/* The number that a class had before the lesson. A new one gets a number that no class had. */
ERBF_SHARED int erbf_former_label(const erbf_lesson_t *lesson, int label) {
    for (int former = 0; former <= label && former < ERBF_MAX_CLASSES; former++) {
        label += lesson->forgotten[former >> 3] >> (former & 7) & 1;
    }
    return label;
}

#if ERBF_FOLLOWS_LEVEL
/* Keeps two running means of the level: the quiet class's, and that of all the others. */
ERBF_SHARED void erbf_follow_level(erbf_t *state, int label) {
    erbf_memory_t *memory = &state->memory;
    erbf_lesson_t *lesson = &state->lesson;
    const int32_t level = erbf_clamp(erbf_amplitude(state->features) - (ERBF_STRENGTH_LOW), ERBF_LEVEL_SHIFT_BITS);
    if (memory->name_index[label] == ERBF_QUIET_CLASS) {
        memory->level_shift += (level - memory->level_shift) / erbf_class_samples(memory, label);
    } else {
        lesson->loud = (uint16_t)(lesson->loud + (lesson->loud < ERBF_MAX_WEIGHT));
        lesson->rise += (level - (ERBF_USUAL_LEVEL)-lesson->rise) / (int32_t)lesson->loud;
    }
}

/* Rest alone can be noisier and the gestures alone firmer. Only what both show is a change of gain. */
static inline void erbf_settle_level(erbf_t *state) {
    const int32_t quiet = state->memory.level_shift, rise = state->lesson.rise;
    state->memory.level_shift = (quiet < 0) != (rise < 0) ? 0 : erbf_abs(quiet) < erbf_abs(rise) ? quiet : rise;
}
#endif

ERBF_PUBLIC_SHARED bool erbf_learn(erbf_t *state, int label) {
    erbf_memory_t *memory = &state->memory;
    erbf_lesson_t *lesson = &state->lesson;
    if (label < 0 || label >= memory->classes || !erbf_take_window(state)) {
        return false;
    }
    erbf_open_lesson(state);
    erbf_count_strikes(state, label);
    if (erbf_at_rail(state->features, ERBF_FEATURES, ERBF_FEATURE_RAIL)) {
        return false;
    }
    if (erbf_at_rail(state->point, ERBF_DIMS, ERBF_POINT_RAIL)) {
        return false;
    }
    const bool recalibrating = lesson->stage == ERBF_RECALIBRATING;
    if (recalibrating && !lesson->reshaped && memory->weight[0] > ERBF_KEEP) {
        erbf_fade(memory, 0, ERBF_KEEP);
    }
    if (lesson->misses[label] == ERBF_UNTAUGHT) {
        lesson->misses[label] = 0;
        if (recalibrating) {
            erbf_remove_neurons(memory, label);
#ifdef ERBF_AMOUNT_DECIMALS
            memory->amount_lines[label].count = 0; /* The old line was for the old sensor. */
#endif
        }
    }
    /* A taught class has no say in the shared covariance, so that to forget it takes back all that it did. */
    const bool shaping = recalibrating || !erbf_is_taught(memory, label);
    lesson->reshaped = lesson->reshaped || shaping;
    erbf_learn_point(state, label, shaping);
#if ERBF_FOLLOWS_LEVEL
    if (recalibrating) {
        erbf_follow_level(state, label);
    }
#endif
#if ERBF_HAS_RING
    memory->turn = state->follower.cycle.turn;
#endif
    state->head.fresh = false;
    erbf_band_restart(state);
    return true;
}

ERBF_PUBLIC void erbf_recalibrate(erbf_t *state) {
    erbf_open_lesson(state);
    erbf_mark_untaught(&state->lesson);
    state->lesson.stage = ERBF_RECALIBRATING;
    state->lesson.reshaped = false;
    state->drift = 0;
}

ERBF_PUBLIC bool erbf_still_needed(const erbf_t *state, int label) {
    const uint8_t stage = state->lesson.stage;
    return (stage == ERBF_RECALIBRATING || stage == ERBF_REFUSED) && label >= 0 && label < state->memory.classes &&
           state->lesson.misses[label] == ERBF_UNTAUGHT;
}

ERBF_PUBLIC int erbf_find_class(const erbf_t *state, const char *name) {
    for (int label = 0; label < state->memory.classes; label++) {
        bool rom;
        const uint8_t *known = erbf_find_name(state, label, &rom);
        for (const char *letter = name; erbf_name_byte(known++, rom) == (uint8_t)*letter; letter++) {
            if (!*letter) {
                return label;
            }
        }
    }
    return -1;
}

ERBF_PUBLIC_SHARED int erbf_add_class(erbf_t *state, const char *name) {
    erbf_memory_t *memory = &state->memory;
    const int known = erbf_find_class(state, name);
    if (known >= 0) {
        return known;
    }
    const int at = erbf_taught_name_at(memory, memory->classes);
    int size = 1;
    while (at + size <= ERBF_NAME_BYTES && size <= ERBF_LONGEST_NAME + 1 && name[size - 1]) {
        size++;
    }
    if (size == 1 || size > ERBF_LONGEST_NAME + 1 || at + size > ERBF_NAME_BYTES) {
        return -1;
    }
    if (memory->classes == ERBF_MAX_CLASSES) {
        return -1;
    }
    erbf_open_lesson(state);
    erbf_copy(memory->names + at, name, (size_t)size);
    memory->name_index[memory->classes] = ERBF_NEW_NAME;
    return memory->classes++;
}

ERBF_PUBLIC_SHARED bool erbf_forget(erbf_t *state, int label) {
    erbf_memory_t *memory = &state->memory;
    int32_t distance;
    if (label < 0 || label >= memory->classes || erbf_nearest_neuron(state, label, false, &distance) < 0) {
        return false;
    }
    erbf_open_lesson(state);
    const int former = erbf_former_label(&state->lesson, label);
    if (former < ERBF_MAX_CLASSES) {
        state->lesson.forgotten[former >> 3] |= (uint8_t)(1u << (former & 7));
    }
    erbf_remove_neurons(memory, label);
    for (int n = 0; n < memory->neurons; n++) {
        memory->label[n] -= memory->label[n] > label;
    }
    const int start = erbf_taught_name_at(memory, label), end = erbf_taught_name_at(memory, label + 1);
    erbf_copy(memory->names + start, memory->names + end, (size_t)(ERBF_NAME_BYTES - end));
    erbf_clear(memory->names + ERBF_NAME_BYTES - (end - start), (size_t)(end - start));
    const size_t later = (size_t)(--memory->classes - label);
    erbf_copy(memory->name_index + label, memory->name_index + label + 1, later);
    erbf_copy(state->lesson.misses + label, state->lesson.misses + label + 1, later);
    state->lesson.misses[memory->classes] = ERBF_UNTAUGHT;
    memory->name_index[memory->classes] = 0;
#ifdef ERBF_AMOUNT_DECIMALS
    erbf_copy(memory->amount_lines + label, memory->amount_lines + label + 1, later * sizeof memory->amount_lines[0]);
    erbf_clear(memory->amount_lines + memory->classes, sizeof memory->amount_lines[0]);
#endif
    state->nearest = 0;
    state->head.fresh = false;
    erbf_band_restart(state);
    return true;
}

/* Call it when the memory has been replaced. */
static inline void erbf_start_afresh(erbf_t *state) {
    erbf_clear(&state->head, sizeof state->head);
    erbf_clear(&state->lesson, sizeof state->lesson);
    state->nearest = 0;
    erbf_band_restart(state);
}

ERBF_PUBLIC_SHARED void erbf_reset(erbf_t *state) {
    volatile uint8_t *bytes = (volatile uint8_t *)&state->memory;
    for (size_t i = 0; i < sizeof state->memory; i++) {
        bytes[i] = erbf_rom_u8(erbf_factory + i);
    }
    erbf_start_afresh(state);
}

/* Checks all that the runtime's bounds and overflow arguments rely on. */
static inline bool erbf_memory_valid(const erbf_memory_t *memory) {
    if (!memory->neurons || memory->neurons > ERBF_SLOTS || memory->classes > ERBF_MAX_CLASSES) {
        return false;
    }
    for (int n = 0; n < ERBF_SLOTS; n++) {
        const bool used = n < memory->neurons;
        if (used && memory->label[n] >= memory->classes) {
            return false;
        }
        if (used && (!memory->count[n] || memory->count[n] > ERBF_MAX_COUNT)) {
            return false;
        }
        for (int i = 0; i < ERBF_STRIDE; i++) {
            if (memory->centre[n][i] != (i < ERBF_DIMS ? erbf_clamp(memory->centre[n][i], ERBF_POINT_BITS) : 0)) {
                return false;
            }
        }
    }
    for (int covariance = 0; covariance < ERBF_COVARIANCES; covariance++) {
        const int32_t *entry = memory->scatter[covariance];
        uint32_t trace = 0;
        for (int i = 0; i < ERBF_DIMS; i++) {
            for (int j = 0; j < i; j++) {
                if (erbf_abs(*entry++) > ERBF_MAX_TRACE) {
                    return false;
                }
            }
            if (*entry < 0 || (trace += (uint32_t)*entry++) > ERBF_MAX_TRACE) {
                return false;
            }
        }
        if (memory->weight[covariance] >= ERBF_MAX_WEIGHT) {
            return false;
        }
    }
#if ERBF_HAS_RING
    if (memory->turn / 8 >= ERBF_CHANNELS) { /* quarters, either way up */
        return false;
    }
#endif
#if ERBF_FOLLOWS_LEVEL
    if (memory->level_shift != erbf_clamp(memory->level_shift, ERBF_LEVEL_SHIFT_BITS)) {
        return false;
    }
#endif
    int unread = 0; /* taught names that must still be found */
    for (int label = 0; label < memory->classes; label++) {
        if (erbf_is_taught(memory, label)) {
            unread++;
        } else if (memory->name_index[label] >= ERBF_TRAINED_CLASSES) {
            return false;
        }
    }
    for (int i = 0; i < ERBF_NAME_BYTES; i++) {
        unread -= !memory->names[i];
    }
    return unread <= 0;
}

ERBF_PUBLIC_SHARED bool erbf_adopt(erbf_t *state) {
    if (!erbf_memory_valid(&state->memory)) {
        erbf_reset(state);
        return false;
    }
    erbf_start_afresh(state);
    return true;
}
#endif
