/* Keeping what was learned across a reset.
 *
 * Two banks each hold at most one record. A save writes the bank that does not hold the newest record, so a
 * power cut at any byte leaves the old state or the new one, and the older record is what undo returns to. */

/* CRC-32 as in zlib: start from 0, and pass the result back in to continue. No table, to spare flash. */
static inline uint32_t erbf_crc32(uint32_t crc, const void *data, uint32_t size) {
    const uint8_t *bytes = (const uint8_t *)data;
    crc = ~crc;
    while (size--) {
        crc ^= *bytes++;
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = (crc & 1u) ? (crc >> 1) ^ UINT32_C(0xEDB88320) : crc >> 1;
        }
    }
    return ~crc;
}

#if ERBF_LEARNS

/* A bank holds this header and then the memory. */
typedef struct {
    uint32_t format;
    uint32_t owner;
    uint32_t lesson; /* counts saves; the compiled-in memory is lesson 0 */
    uint32_t crc;    /* of the three fields above and the memory */
} erbf_record_t;

#define ERBF_RECORD_BYTES 16u
#define ERBF_RECORD_FORMAT UINT32_C(0x01425245) /* "ERB" and version 1 */
#define ERBF_RECORD_OWNER ((uint32_t)((uint32_t)ERBF_FINGERPRINT + (uint32_t)ERBF_FACTORY_CRC))
#define ERBF_NO_BANK 2u

/* The room that each of the two banks needs. */
#define ERBF_BANK_BYTES (ERBF_RECORD_BYTES + ERBF_MEMORY_BYTES)

/* Your flash, EEPROM or files. `bank` is 0 or 1, offsets and sizes are multiples of four, and no byte is
 * written twice between erases. `erase` may do nothing, as suits EEPROM. Each returns false if it failed. */
typedef struct {
    void *context;
    bool (*erase)(void *context, uint8_t bank);
    bool (*write)(void *context, uint8_t bank, uint32_t offset, const void *data, uint32_t size);
    bool (*read)(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size);
} erbf_storage_t;

/* Reads a bank's header. True if the bank holds a whole record of this model and, when `same_as` is given,
 * that very memory. */
static inline bool erbf_record_check(const erbf_storage_t *storage, uint8_t bank, erbf_record_t *record,
                                     const erbf_memory_t *same_as) {
    if (!storage->read(storage->context, bank, 0, record, ERBF_RECORD_BYTES) || record->format != ERBF_RECORD_FORMAT ||
        record->owner != ERBF_RECORD_OWNER) {
        return false;
    }
    uint32_t crc = erbf_crc32(0, record, ERBF_RECORD_BYTES - 4u);
    for (uint32_t at = 0; at < ERBF_MEMORY_BYTES; at += 4u) {
        uint32_t word;
        if (!storage->read(storage->context, bank, ERBF_RECORD_BYTES + at, &word, 4u)) {
            return false;
        }
        for (uint8_t i = 0; same_as && i < 4u; i++) {
            if (((const uint8_t *)&word)[i] != ((const uint8_t *)same_as)[at + i]) {
                return false;
            }
        }
        crc = erbf_crc32(crc, &word, 4u);
    }
    return crc == record->crc;
}

/* The bank with the newest record, or ERBF_NO_BANK. `lesson` gets its number. */
static inline uint8_t erbf_record_newest(const erbf_storage_t *storage, uint32_t *lesson) {
    uint8_t newest = ERBF_NO_BANK;
    *lesson = 0;
    for (uint8_t bank = 0; bank < 2u; bank++) {
        erbf_record_t record;
        /* Two records are one lesson apart, and this test holds when the count wraps. */
        if (erbf_record_check(storage, bank, &record, 0) && (newest == ERBF_NO_BANK || record.lesson == *lesson + 1u)) {
            newest = bank;
            *lesson = record.lesson;
        }
    }
    return newest;
}

/* Replaces the memory with what was last saved; call it after erbf_init. False if nothing usable is stored,
 * and the memory is then the compiled-in one. It also takes back a lesson that has not been saved. */
static inline bool erbf_load(erbf_t *state, const erbf_storage_t *storage) {
    uint32_t lesson;
    const uint8_t bank = erbf_record_newest(storage, &lesson);
    if (bank != ERBF_NO_BANK &&
        storage->read(storage->context, bank, ERBF_RECORD_BYTES, &state->memory, ERBF_MEMORY_BYTES)) {
        return erbf_adopt(state);
    }
    erbf_reset(state);
    return false;
}

/* Saves the memory and reads it back; call it once a lesson, after erbf_finish. It writes nothing if nothing
 * changed. False if the storage failed, which leaves the last save whole. */
static inline bool erbf_save(const erbf_t *state, const erbf_storage_t *storage) {
    erbf_record_t record;
    uint32_t lesson;
    const uint8_t newest = erbf_record_newest(storage, &lesson);
    if (newest == ERBF_NO_BANK ? erbf_crc32(0, &state->memory, ERBF_MEMORY_BYTES) == ERBF_FACTORY_CRC
                               : erbf_record_check(storage, newest, &record, &state->memory)) {
        return true;
    }
    const uint8_t bank = newest == 0 ? 1u : 0u;
    record.format = ERBF_RECORD_FORMAT;
    record.owner = ERBF_RECORD_OWNER;
    record.lesson = lesson + 1u;
    record.crc = erbf_crc32(erbf_crc32(0, &record, ERBF_RECORD_BYTES - 4u), &state->memory, ERBF_MEMORY_BYTES);
    /* The header goes last: EEPROM may still hold an undone record, which lacks only its header. */
    return storage->erase(storage->context, bank) &&
           storage->write(storage->context, bank, ERBF_RECORD_BYTES, &state->memory, ERBF_MEMORY_BYTES) &&
           storage->write(storage->context, bank, 0, &record, ERBF_RECORD_BYTES) &&
           erbf_record_check(storage, bank, &record, &state->memory);
}

/* Goes back to before the last save, in memory and in storage. False if that state is no longer stored, as
 * after another undo, or if the storage failed. */
static inline bool erbf_undo(erbf_t *state, const erbf_storage_t *storage) {
    erbf_record_t record;
    uint32_t lesson;
    const uint8_t newest = erbf_record_newest(storage, &lesson);
    if (newest == ERBF_NO_BANK || (lesson != 1u && !erbf_record_check(storage, newest ^ 1u, &record, 0))) {
        return false;
    }
    const uint32_t no_format = 0;
    const bool undone = storage->erase(storage->context, newest) &&
                        storage->write(storage->context, newest, 0, &no_format, 4u) &&
                        !erbf_record_check(storage, newest, &record, 0);
    (void)erbf_load(state, storage);
    return undone;
}

/* Goes back to the compiled-in memory. That is saved like a lesson, so erbf_undo takes it back. */
static inline bool erbf_factory_reset(erbf_t *state, const erbf_storage_t *storage) {
    erbf_reset(state);
    return erbf_save(state, storage);
}

#endif
