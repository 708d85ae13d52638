/* Keeping what was learned across a reset.
 *
 * Two banks each hold at most one record. A save writes the bank that does not hold the newest record, so a
 * power cut at any byte leaves the old state or the new one, and the older record is what undo returns to. */

/* CRC-32 as in zlib: start from 0, and pass the result back in to continue. No table, to spare flash. */
static inline uint32_t erbf_crc32(uint32_t crc, const void *data, size_t size) {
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
typedef char erbf_program_bytes_is_a_power_of_two_from_4
    [(ERBF_PROGRAM_BYTES) >= 4 && !((ERBF_PROGRAM_BYTES) & ((ERBF_PROGRAM_BYTES)-1)) ? 1 : -1];

/* A bank holds this header and then the memory, whatever the program size. */
typedef struct {
    uint32_t format;
    uint32_t owner;
    uint32_t lesson; /* counts saves; the compiled-in memory is lesson 0 */
    uint32_t crc;    /* of the three fields above and the memory */
} erbf_record_t;

#define ERBF_RECORD_FORMAT UINT32_C(0x01425245) /* "ERB" and version 1 */
#define ERBF_RECORD_OWNER ((uint32_t)((uint32_t)ERBF_FINGERPRINT + (uint32_t)ERBF_FACTORY_CRC))
#define ERBF_NO_BANK 2u

/* A record is written in three pieces. The head holds the header, and the tail is padded. The body is whole units
 * of memory, which need no copy. Body and tail may be empty. */
#define ERBF_HEAD_BYTES ((ERBF_PROGRAM_BYTES) > ERBF_RECORD_BYTES ? (ERBF_PROGRAM_BYTES) : ERBF_RECORD_BYTES)
#define ERBF_WHOLE_BYTES ((ERBF_RECORD_BYTES + ERBF_MEMORY_BYTES) / (ERBF_PROGRAM_BYTES) * (ERBF_PROGRAM_BYTES))
#define ERBF_TAIL_AT (ERBF_WHOLE_BYTES > ERBF_HEAD_BYTES ? ERBF_WHOLE_BYTES : ERBF_HEAD_BYTES)

typedef union {
    erbf_record_t record;
    uint8_t bytes[ERBF_HEAD_BYTES];
    uint64_t alignment; /* for a callback that programs double words */
} erbf_piece_t;

/* Reads a bank's header, and says what the bank holds. Given `same_as`, any other memory counts as damage. */
static inline erbf_status_t erbf_record_check(const erbf_storage_t *storage, uint8_t bank, erbf_record_t *record,
                                              const erbf_memory_t *same_as) {
    if (!storage->read(storage->context, bank, 0, record, ERBF_RECORD_BYTES)) {
        return ERBF_STORE_FAILED;
    }
    if (record->format == 0 || record->format == UINT32_C(0xFFFFFFFF)) {
        return ERBF_STORE_EMPTY;
    }
    if (record->format << 8 != (uint32_t)(ERBF_RECORD_FORMAT << 8)) {
        return ERBF_STORE_DAMAGED;
    }
    /* If the CRC fits our own version and owner, then the record is ours and any others in it are damage. */
    const bool ours = record->format == ERBF_RECORD_FORMAT && record->owner == ERBF_RECORD_OWNER;
    record->format = ERBF_RECORD_FORMAT;
    record->owner = ERBF_RECORD_OWNER;
    uint32_t crc = erbf_crc32(0, record, offsetof(erbf_record_t, crc));
    for (size_t at = 0; at < ERBF_MEMORY_BYTES; at += 4u) {
        uint32_t word;
        if (!storage->read(storage->context, bank, (uint32_t)(ERBF_RECORD_BYTES + at), &word, 4u)) {
            return ERBF_STORE_FAILED;
        }
        for (uint8_t i = 0; same_as && i < 4u; i++) {
            if (((const uint8_t *)&word)[i] != ((const uint8_t *)same_as)[at + i]) {
                return ERBF_STORE_DAMAGED;
            }
        }
        crc = erbf_crc32(crc, &word, 4u);
    }
    if (crc == record->crc) {
        return ours ? ERBF_STORE_OK : ERBF_STORE_DAMAGED;
    }
    return ours ? ERBF_STORE_DAMAGED : ERBF_STORE_FOREIGN;
}

typedef struct {
    uint32_t lesson; /* of the newest record, or 0 */
    uint8_t newest;  /* its bank, or ERBF_NO_BANK */
    uint8_t worst;   /* the graver of the two banks' statuses */
} erbf_survey_t;

/* Looks at both banks. `scratch` is the caller's, since stack is short on small chips. */
ERBF_INLINE_IF_ROOM void erbf_survey(const erbf_storage_t *storage, erbf_survey_t *survey, erbf_record_t *scratch) {
    survey->lesson = 0;
    survey->newest = ERBF_NO_BANK;
    survey->worst = ERBF_STORE_OK;
    for (uint8_t bank = 0; bank < 2u; bank++) {
        const uint8_t status = (uint8_t)erbf_record_check(storage, bank, scratch, 0);
        if (survey->worst < status) {
            survey->worst = status;
        }
        /* Two records are one lesson apart, and this test holds when the count wraps. */
        if (status == ERBF_STORE_OK && (survey->newest == ERBF_NO_BANK || scratch->lesson == survey->lesson + 1u)) {
            survey->newest = bank;
            survey->lesson = scratch->lesson;
        }
    }
}

ERBF_PUBLIC erbf_status_t erbf_load_status(erbf_t *state, const erbf_storage_t *storage) {
    erbf_record_t record;
    erbf_survey_t survey;
#if !ERBF_KEEPS_COPY
    erbf_copy(&state->storage, storage, sizeof state->storage);
#endif
    erbf_survey(storage, &survey, &record);
    if (survey.newest == ERBF_NO_BANK ||
        !storage->read(storage->context, survey.newest, ERBF_RECORD_BYTES, &state->memory, ERBF_MEMORY_BYTES)) {
        erbf_reset(state);
        return survey.newest == ERBF_NO_BANK ? (erbf_status_t)survey.worst : ERBF_STORE_FAILED;
    }
    if (!erbf_adopt(state)) {
        return ERBF_STORE_DAMAGED;
    }
    return survey.worst >= ERBF_STORE_DAMAGED ? ERBF_STORE_RECOVERED : ERBF_STORE_OK;
}

ERBF_PUBLIC bool erbf_load(erbf_t *state, const erbf_storage_t *storage) {
    return erbf_load_status(state, storage) <= ERBF_STORE_RECOVERED;
}

/* Fills a piece from `first` on with the bytes that a bank holds from `offset` + `first` on. */
ERBF_INLINE void erbf_fill_piece(erbf_piece_t *piece, size_t first, size_t offset, const erbf_memory_t *memory) {
    for (size_t i = first; i < ERBF_HEAD_BYTES; i++) {
        const size_t at = offset + i - ERBF_RECORD_BYTES;
        ((volatile uint8_t *)piece->bytes)[i] = at < ERBF_MEMORY_BYTES ? ((const uint8_t *)memory)[at] : 0;
    }
}

ERBF_PUBLIC bool erbf_save(const erbf_t *state, const erbf_storage_t *storage) {
    const erbf_memory_t *memory = &state->memory;
    erbf_piece_t piece;
    erbf_survey_t survey;
    erbf_survey(storage, &survey, &piece.record);
    if (survey.worst == ERBF_STORE_FAILED) { /* The bank that could not be read may be the newest. */
        return false;
    }
    if (survey.newest == ERBF_NO_BANK
            ? erbf_crc32(0, memory, ERBF_MEMORY_BYTES) == ERBF_FACTORY_CRC
            : erbf_record_check(storage, survey.newest, &piece.record, memory) == ERBF_STORE_OK) {
        return state->lesson.stage != ERBF_REFUSED;
    }
    const uint8_t bank = survey.newest == 0 ? 1u : 0u;
    if (!storage->erase(storage->context, bank)) {
        return false;
    }
    if (ERBF_TAIL_AT > ERBF_HEAD_BYTES &&
        !storage->write(storage->context, bank, ERBF_HEAD_BYTES,
                        (const uint8_t *)memory + (ERBF_HEAD_BYTES - ERBF_RECORD_BYTES) % ERBF_MEMORY_BYTES,
                        ERBF_TAIL_AT - ERBF_HEAD_BYTES)) {
        return false;
    }
    if (ERBF_TAIL_AT < ERBF_BANK_BYTES) {
        erbf_fill_piece(&piece, 0, ERBF_TAIL_AT, memory);
        if (!storage->write(storage->context, bank, ERBF_TAIL_AT, &piece, ERBF_PROGRAM_BYTES)) {
            return false;
        }
    }
    /* The head goes last: EEPROM may still hold an undone record, which lacks only its header. */
    piece.record.format = ERBF_RECORD_FORMAT;
    piece.record.owner = ERBF_RECORD_OWNER;
    piece.record.lesson = survey.lesson + 1u;
    piece.record.crc = erbf_crc32(erbf_crc32(0, &piece, offsetof(erbf_record_t, crc)), memory, ERBF_MEMORY_BYTES);
    erbf_fill_piece(&piece, ERBF_RECORD_BYTES, 0, memory);
    return storage->write(storage->context, bank, 0, &piece, ERBF_HEAD_BYTES) &&
           erbf_record_check(storage, bank, &piece.record, memory) == ERBF_STORE_OK &&
           state->lesson.stage != ERBF_REFUSED;
}

/* Withdraws the newest record, if the state before it is still to be had. It sets `touched` once it has tried. */
ERBF_SHARED erbf_status_t erbf_withdraw(const erbf_storage_t *storage, bool *touched) {
    erbf_piece_t piece;
    erbf_survey_t survey;
    erbf_survey(storage, &survey, &piece.record);
    const uint8_t allowed = survey.lesson == 1u ? ERBF_STORE_DAMAGED : ERBF_STORE_OK; /* Lesson 0 is compiled in. */
    if (survey.newest == ERBF_NO_BANK || survey.worst > allowed) {
        return (erbf_status_t)survey.worst;
    }
    *touched = true;
    erbf_clear(&piece, sizeof piece);
    const bool gone = storage->erase(storage->context, survey.newest) &&
                      storage->write(storage->context, survey.newest, 0, &piece, ERBF_PROGRAM_BYTES) &&
                      erbf_record_check(storage, survey.newest, &piece.record, 0) == ERBF_STORE_EMPTY;
    return gone ? ERBF_STORE_OK : ERBF_STORE_FAILED;
}

ERBF_PUBLIC erbf_status_t erbf_undo_status(erbf_t *state, const erbf_storage_t *storage) {
    bool touched = false;
    const erbf_status_t status = erbf_withdraw(storage, &touched);
    /* Even an erase that failed may have done its work. */
    return touched && erbf_load_status(state, storage) == ERBF_STORE_FAILED ? ERBF_STORE_FAILED : status;
}

ERBF_PUBLIC bool erbf_undo(erbf_t *state, const erbf_storage_t *storage) {
    return erbf_undo_status(state, storage) == ERBF_STORE_OK;
}

ERBF_PUBLIC bool erbf_factory_reset(erbf_t *state, const erbf_storage_t *storage) {
    erbf_reset(state);
    return erbf_save(state, storage);
}
#endif
