#define ERBF_UNKNOWN (-1)
#define ERBF_NO_AMOUNT (-1)
#define ERBF_NO_ACTION (-1)

#if ERBF_SAMPLE_BYTES == 2
typedef int16_t erbf_sample_t;
#else
typedef int32_t erbf_sample_t;
#endif
#if ERBF_SAMPLE_OFFSETS /* The signal is too fine for a float to hold on top of its offset. */
typedef double erbf_reading_t;
#else
typedef float erbf_reading_t;
#endif

/* The whole state of one classifier. You own it, and no function keeps anything elsewhere. Its field `memory`,
 * ERBF_MEMORY_BYTES long, is all that has been learned. The other fields are private. */
typedef struct erbf_t erbf_t;

/* ---- Frames ---- */

/* Starts with what the model knew when it was exported. Call it before anything else. */
ERBF_API void erbf_init(erbf_t *state);
/* A reading in the recordings' own units, as a sample. It is the only function that uses float. */
ERBF_API erbf_sample_t erbf_sample(int channel, erbf_reading_t reading);
/* Takes one frame of ERBF_CHANNELS samples, or one row of a table. True if it completes a window or a sniff. */
ERBF_API bool erbf_push(erbf_t *state, const erbf_sample_t *frame);
/* Takes up to ERBF_HOP interleaved frames, at less cost than one by one. True if they complete a window. */
ERBF_API bool erbf_push_block(erbf_t *state, const erbf_sample_t *frames, uint16_t count);
/* In place of erbf_push, for an e-nose's endless stream: it finds the sniffs. True when one is complete. */
ERBF_API bool erbf_watch(erbf_t *state, const erbf_sample_t *frame);
/* Starts a new recording or sniff. It keeps what was learned, but no action, fault or turn that it has found since. */
ERBF_API void erbf_restart(erbf_t *state);
/* Takes an e-nose's baseline again from the next frames. Call it in clean air. */
ERBF_API void erbf_rezero(erbf_t *state);
/* Says that frames were lost. No window spans the gap, a baseline is kept, and a sniff that has begun is void. */
ERBF_API void erbf_skip_gap(erbf_t *state);
/* True once a sniff has run its time, whole or void. Frames are then ignored until erbf_restart. */
ERBF_API bool erbf_idle(const erbf_t *state);
#ifdef ERBF_INTERRUPTS
/* True if a window is complete that neither erbf_predict nor erbf_learn has taken yet. */
ERBF_API bool erbf_waiting(const erbf_t *state);
#endif

/* ---- Decisions ---- */

/* The class of the last window, or ERBF_UNKNOWN if it is too strange or there is no window yet. */
ERBF_API int erbf_predict(erbf_t *state);
/* The best class at the last erbf_predict, even if the window was unknown. */
ERBF_API int erbf_nearest(const erbf_t *state);
/* How strange that window was, in 1024ths. Above ERBF_THRESHOLD it is unknown. */
ERBF_API uint32_t erbf_novelty(const erbf_t *state);
/* The chance, 0 to 255, that the nearest class is right if the window is of a known class at all. */
ERBF_API uint8_t erbf_confidence(erbf_t *state);
/* How firm the contraction is: 0 at the weakest level in training and 255 at the firmest. EMG only. */
ERBF_API uint8_t erbf_strength(const erbf_t *state);
/* The share of recent decisions that were unknown, 0 to 255. Above ERBF_DRIFT_ALARM, recalibrate. */
ERBF_API uint8_t erbf_drift(const erbf_t *state);
/* A regression model's answer, times 10^ERBF_VALUE_DECIMALS. For any other model, 0. */
ERBF_API int32_t erbf_value(const erbf_t *state);
/* How much there is of that class, times 10^ERBF_AMOUNT_DECIMALS. ERBF_NO_AMOUNT outside what it knows. */
ERBF_API int32_t erbf_amount(const erbf_t *state);
/* How many classes there are now. They are numbered from 0. */
ERBF_API int erbf_class_count(const erbf_t *state);
/* Copies a class's name in UTF-8, cut to `size` with its final 0, and returns its length: 0 for ERBF_UNKNOWN. */
ERBF_API uint8_t erbf_class_name(const erbf_t *state, int label, char *out, uint8_t size);

/* EMG: the gesture to act on, or ERBF_NO_ACTION for rest, the unknown, a transition or too many bad channels. */
ERBF_API int erbf_action(const erbf_t *state);
/* Its speed: 128 at the gesture's usual effort and 255 at twice that. 0 with no action. */
ERBF_API uint8_t erbf_speed(const erbf_t *state);
/* A bit for each channel that is flat, clipped or swamped now, the first lowest. Always 0 without ERBF_HAS_FAULTS. */
ERBF_API uint32_t erbf_faults(const erbf_t *state);
/* While frozen, no channel is repaired, no band is followed and no class adapts. */
ERBF_API void erbf_freeze(erbf_t *state, bool frozen);
/* With ERBF_HAS_RING: how far the band has turned toward higher channels, in quarters of an electrode. */
ERBF_API int erbf_turn(const erbf_t *state);
/* And whether it is the other way up. */
ERBF_API bool erbf_mirrored(const erbf_t *state);

/* Recent decisions. Start it as all zeros, and again for each new recording. */
#define ERBF_MAX_VOTES 32
typedef struct {
    uint8_t nearest[ERBF_MAX_VOTES]; /* newest first */
    uint32_t unknown;                /* a bit each, newest lowest */
    uint8_t count;
} erbf_votes_t;
/* Call it after each erbf_predict. It returns the most common class of the last `size` decisions (the latest, in a
 * tie), or ERBF_UNKNOWN if more than half were unknown or there was no window. */
ERBF_API int erbf_vote(erbf_votes_t *votes, const erbf_t *state, uint8_t size);

#if ERBF_LEARNS
/* ---- Lessons: any number of these calls, then erbf_finish and erbf_save ---- */

/* A lesson is judged against the memory from before it, and a refused one goes back to that. With 1, that is a second
 * copy in RAM. With 0 it is the last save in the storage that erbf_load was given, or else the model as exported. */
#ifndef ERBF_KEEPS_COPY
#if defined(__unix__) || defined(__APPLE__) || defined(_WIN32) || defined(ESP_PLATFORM) ||                             \
    (defined(ARDUINO) && !defined(__AVR__))
#define ERBF_KEEPS_COPY 1
#else
#define ERBF_KEEPS_COPY 0
#endif
#endif

/* The index of the class with this name, or -1. */
ERBF_API int erbf_find_class(const erbf_t *state, const char *name);
/* The same, but a new name is added. -1, with nothing changed, if it is empty or there is no room. */
ERBF_API int erbf_add_class(erbf_t *state, const char *name);
/* Learns the last window. False, with nothing changed, for no such class, no window, or a saturated one. */
ERBF_API bool erbf_learn(erbf_t *state, int label);
/* The same for a window whose amount is known, on the scale of erbf_amount. It corrects that class's amounts. */
ERBF_API bool erbf_learn_amount(erbf_t *state, int label, int32_t amount);
/* Says that the sensor has changed: the next sample of each class replaces that class. Teach every class. */
ERBF_API void erbf_recalibrate(erbf_t *state);
/* Finds the turn from the gesture that has just been held for a second. False for rest, no hold, or no ring. */
ERBF_API bool erbf_align(erbf_t *state, int label);
/* True for a class that a recalibration has had no sample of, or for want of which the last lesson was refused. */
ERBF_API bool erbf_still_needed(const erbf_t *state, int label);
/* Removes a class; those after it move down by one. False if no other class has been learned. */
ERBF_API bool erbf_forget(erbf_t *state, int label);
/* The channel that is flat or wrongly scaled in this lesson, or was in the last one; or -1. */
ERBF_API int erbf_broken_channel(const erbf_t *state);
/* Ends a lesson. False if it is taken back, for a broken channel or since it would harm classes that it left out. */
ERBF_API bool erbf_finish(erbf_t *state);
/* Goes back to what the model knew when it was exported. */
ERBF_API void erbf_reset(erbf_t *state);
/* Call it after writing into state->memory. If that is not valid, it resets and returns false. */
ERBF_API bool erbf_adopt(erbf_t *state);

/* ---- Storage: a power cut at any byte leaves the old state or the new one ---- */

#ifndef ERBF_PROGRAM_BYTES
#define ERBF_PROGRAM_BYTES 4u
#endif
#define ERBF_RECORD_BYTES 16u /* what is stored before the memory */
/* The room that each of the two banks needs. */
#define ERBF_BANK_BYTES (((ERBF_RECORD_BYTES + ERBF_MEMORY_BYTES - 1u) | ((ERBF_PROGRAM_BYTES) - 1u)) + 1u)

/* Your flash, EEPROM or files. `bank` is 0 or 1. Offsets and sizes are multiples of ERBF_PROGRAM_BYTES in a write and
 * of 4 in a read. No byte is written twice between erases, and `erase` may do nothing. Each is false if it failed. */
typedef struct {
    void *context;
    bool (*erase)(void *context, uint8_t bank);
    bool (*write)(void *context, uint8_t bank, uint32_t offset, const void *data, uint32_t size);
    bool (*read)(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size);
} erbf_storage_t;

typedef enum {
    ERBF_STORE_OK,
    ERBF_STORE_RECOVERED, /* loaded, but the other bank is damaged or unreadable, and may have held a later lesson */
    ERBF_STORE_EMPTY,     /* nothing is saved, or nothing to undo */
    ERBF_STORE_FOREIGN,   /* saved by another model, or in a later format */
    ERBF_STORE_DAMAGED,
    ERBF_STORE_FAILED /* a callback returned false, or a write did not hold */
} erbf_status_t;

/* Replaces the memory with what was last saved. False if nothing usable is stored: it is then as exported. */
ERBF_API bool erbf_load(erbf_t *state, const erbf_storage_t *storage);
/* The same, but it says what it found. */
ERBF_API erbf_status_t erbf_load_status(erbf_t *state, const erbf_storage_t *storage);
/* Saves the memory, unless it is unchanged. False if the storage failed, which leaves the last save whole, or if the
 * last lesson was refused. */
ERBF_API bool erbf_save(const erbf_t *state, const erbf_storage_t *storage);
/* Goes back to before the last save, in memory and in storage. False if it could not, as after another undo. */
ERBF_API bool erbf_undo(erbf_t *state, const erbf_storage_t *storage);
/* The same, but it says why not. */
ERBF_API erbf_status_t erbf_undo_status(erbf_t *state, const erbf_storage_t *storage);
/* Goes back to what was exported. That is saved like a lesson, so erbf_undo takes it back. */
ERBF_API bool erbf_factory_reset(erbf_t *state, const erbf_storage_t *storage);
#endif
