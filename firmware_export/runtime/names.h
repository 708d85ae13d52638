/* Class names, in UTF-8. Trained names stay in flash; taught ones are part of the learned memory. */

#define ERBF_TAUGHT_NAME 255
/* A taught class is new until a recalibration of every class. A gesture never is. */
#define ERBF_NEW_NAME (ERBF_EFFORT_STEPS ? ERBF_TAUGHT_NAME : 254)

ERBF_PUBLIC int erbf_class_count(const erbf_t *state) {
#if ERBF_LEARNS
    return state->memory.classes;
#else
    (void)state;
    return ERBF_CLASSES;
#endif
}

static inline uint8_t erbf_name_byte(const uint8_t *at, bool rom) {
    return rom ? erbf_rom_u8(at) : *at;
}

/* Steps over `count` names. */
static inline const uint8_t *erbf_skip_names(const uint8_t *name, bool rom, int count) {
    while (count) {
        count -= !erbf_name_byte(name++, rom);
    }
    return name;
}

#if ERBF_LEARNS
ERBF_INLINE bool erbf_is_taught(const erbf_memory_t *memory, int label) {
    return memory->name_index[label] >= ERBF_NEW_NAME;
}

ERBF_INLINE bool erbf_is_new(const erbf_memory_t *memory, int label) {
    return !ERBF_EFFORT_STEPS && memory->name_index[label] == ERBF_NEW_NAME;
}

/* Where the taught name of `label` starts, or would start, in the memory's names. */
ERBF_SHARED int erbf_taught_name_at(const erbf_memory_t *memory, int label) {
    int before = 0;
    while (label--) {
        before += erbf_is_taught(memory, label);
    }
    return (int)(erbf_skip_names(memory->names, false, before) - memory->names);
}
#endif

static inline const uint8_t *erbf_find_name(const erbf_t *state, int label, bool *rom) {
#if ERBF_LEARNS
    const erbf_memory_t *memory = &state->memory;
    *rom = !erbf_is_taught(memory, label);
    if (*rom) {
        return erbf_skip_names(erbf_trained_names, true, memory->name_index[label]);
    }
    return memory->names + erbf_taught_name_at(memory, label);
#else
    (void)state;
    *rom = true;
    return erbf_skip_names(erbf_fixed_names, true, label);
#endif
}

ERBF_PUBLIC uint8_t erbf_class_name(const erbf_t *state, int label, char *out, uint8_t size) {
    uint8_t length = 0;
    if (!size) {
        return 0;
    }
    if (label >= 0 && label < erbf_class_count(state)) {
        bool rom;
        const uint8_t *name = erbf_find_name(state, label, &rom);
        for (; length < size - 1 && erbf_name_byte(name + length, rom); length++) {
            out[length] = (char)erbf_name_byte(name + length, rom);
        }
    }
    out[length] = 0;
    return length;
}
