/* The functions of an exported header, given names that ctypes can call. */
#include <string.h>

#include "model.h"

static erbf_t state;

void init(void) {
    erbf_init(&state);
}
void class_name(int label, char *out) {
    erbf_class_name(&state, label, out, 128);
}

void freeze(int frozen) {
    erbf_freeze(&state, frozen);
}

int32_t amount(void) {
    return erbf_amount(&state);
}

void samples(const double *values, int count, int32_t *out) {
    for (int i = 0; i < count; i++) {
        out[i] = erbf_sample(i % ERBF_CHANNELS, (erbf_reading_t)values[i]);
    }
}

/* With a label of 0 or more it learns each window, and otherwise it predicts. */
int run(const int32_t *values, int frames, int block, int label, int vote, int32_t *numbers, int32_t *features) {
    static erbf_sample_t buffer[ERBF_HOP * ERBF_CHANNELS];
    erbf_votes_t votes = {{0}, 0, 0};
    int decisions = 0;
    erbf_restart(&state);
    for (int start = 0; start < frames; start += block) {
        const int count = frames - start < block ? frames - start : block;
        for (int i = 0; i < count * ERBF_CHANNELS; i++) {
            buffer[i] = (erbf_sample_t)values[start * ERBF_CHANNELS + i];
        }
        if (!(block == 1 ? erbf_push(&state, buffer) : erbf_push_block(&state, buffer, (uint16_t)count))) {
            continue;
        }
        for (int i = 0; i < ERBF_FEATURES; i++) {
            *features++ = state.features[i];
        }
        if (label < 0) {
            numbers[1] = erbf_predict(&state) == ERBF_UNKNOWN;
            numbers[0] = erbf_nearest(&state);
            numbers[2] = (int32_t)erbf_novelty(&state);
            numbers[3] = erbf_confidence(&state);
            numbers[4] = erbf_strength(&state);
            numbers[5] = erbf_value(&state);
            numbers[6] = erbf_drift(&state);
            numbers[9] = erbf_action(&state);
            numbers[10] = erbf_speed(&state);
            numbers[11] = (int32_t)erbf_faults(&state);
#if ERBF_HAS_RING
            numbers[12] = (erbf_turn(&state) + 4 * ERBF_CHANNELS) % (4 * ERBF_CHANNELS) +
                          4 * ERBF_CHANNELS * erbf_mirrored(&state);
#endif
            numbers[7] = erbf_vote(&votes, &state, (uint8_t)vote);
        }
#if ERBF_LEARNS
        numbers[8] = erbf_learn(&state, label);
#endif
        numbers += 13;
        decisions++;
    }
    return decisions;
}

/* An endless stream, with a gap before frame `gap`. Each sniff gives its last frame, its class and its novelty. */
int watch(const int32_t *values, int frames, int gap, int32_t *numbers) {
    erbf_sample_t frame[ERBF_CHANNELS];
    int sniffs = 0;
    erbf_restart(&state);
    for (int at = 0; at < frames; at++) {
        for (int i = 0; i < ERBF_CHANNELS; i++) {
            frame[i] = (erbf_sample_t)*values++;
        }
        if (at == gap) {
            erbf_skip_gap(&state);
        }
        if (erbf_watch(&state, frame)) {
            numbers[3 * sniffs] = at + 1;
            numbers[3 * sniffs + 1] = erbf_predict(&state);
            numbers[3 * sniffs++ + 2] = (int32_t)erbf_novelty(&state);
        }
    }
    return sniffs;
}

#if ERBF_LEARNS
int add_class(const char *name) {
    return erbf_add_class(&state, name);
}
int forget(int label) {
    return erbf_forget(&state, label);
}
int still_needed(int label) {
    return erbf_still_needed(&state, label);
}
#if ERBF_HAS_RING
int align(int label) {
    return erbf_align(&state, label);
}
#endif
void recalibrate(void) {
    erbf_recalibrate(&state);
}
int broken_channel(void) {
    return erbf_broken_channel(&state);
}
int finish(void) {
    return erbf_finish(&state);
}

static uint8_t banks[2][ERBF_BANK_BYTES];
static long reads_left = -1; /* until the storage fails */

static bool erase_bank(void *context, uint8_t bank) {
    (void)context;
    return memset(banks[bank], 255, sizeof banks[bank]);
}
static bool write_bank(void *context, uint8_t bank, uint32_t offset, const void *data, uint32_t size) {
    (void)context;
    return memcpy(banks[bank] + offset, data, size);
}
static bool read_bank(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    (void)context;
    return reads_left-- && offset % 4 == 0 && size % 4 == 0 && memcpy(data, banks[bank] + offset, size);
}
void wipe_storage(void) {
    memset(banks, 0, sizeof banks);
    reads_left = -1;
}
void fail_read(long after) {
    reads_left = after;
}
int load(void) {
    const erbf_storage_t storage = {0, erase_bank, write_bank, read_bank}; /* It need not outlive the call. */
    return erbf_load(&state, &storage);
}
int save(void) {
    const erbf_storage_t storage = {0, erase_bank, write_bank, read_bank};
    return erbf_save(&state, &storage);
}

void read_memory(uint8_t *out) {
    memcpy(out, &state.memory, sizeof state.memory);
}

int write_memory(const uint8_t *bytes) {
    memcpy(&state.memory, bytes, sizeof state.memory);
    return erbf_adopt(&state);
}
#endif
