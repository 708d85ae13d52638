static_assert(ERBF_BANK_BYTES <= ERBF_FLASH_ROOM, ERBF_TOO_LARGE);

/* Writes gather here, and are programmed when another page is written or anything is read. Every save and every
 * undo ends by reading. */
static struct {
    uint8_t bytes[ERBF_PAGE_BYTES] ERBF_ALIGNED;
    uint32_t offset;   /* of the page in its bank */
    uint32_t from, to; /* what has been written of it; nothing if `to` is 0 */
    uint8_t bank;
} erbf_page;

static inline bool erbf_page_flush(void) {
    const uint32_t to = erbf_page.to;
    erbf_page.to = 0;
    return !to || erbf_flash_program(erbf_page.bank, erbf_page.offset, erbf_page.bytes, erbf_page.from, to);
}

static inline bool erbf_page_write(uint8_t bank, uint32_t offset, const void *data, uint32_t size) {
    for (uint32_t i = 0; i < size; i++) {
        const uint32_t within = (offset + i) % ERBF_PAGE_BYTES, page = offset + i - within;
        if ((bank != erbf_page.bank || page != erbf_page.offset) && !erbf_page_flush()) {
            return false;
        }
        if (!erbf_page.to) {
            memset(erbf_page.bytes, 0xFF, ERBF_PAGE_BYTES);
            erbf_page.bank = bank;
            erbf_page.offset = page;
            erbf_page.from = within;
        }
        erbf_page.bytes[within] = ((const uint8_t *)data)[i];
        erbf_page.from = within < erbf_page.from ? within : erbf_page.from;
        erbf_page.to = within < erbf_page.to ? erbf_page.to : within + 1;
    }
    return true;
}

static inline bool erbf_page_read(void *, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return erbf_page_flush() && erbf_flash_read(bank, offset, data, size);
}

static inline bool erbf_old_read(void *, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return erbf_flash_read_eeprom(bank * ERBF_BANK_BYTES + offset, data, size);
}

/* Copies one bank from the EEPROM, as one lesson later. */
static inline bool erbf_old_copy(const erbf_storage_t *old, uint8_t bank) {
    erbf_record_t record;
    if (erbf_record_check(old, bank, &record, 0) != ERBF_STORE_OK || !erbf_flash_erase(bank)) {
        return false;
    }
    record.lesson++;
    record.crc = erbf_crc32(0, &record, offsetof(erbf_record_t, crc));
    for (uint32_t at = ERBF_RECORD_BYTES; at < ERBF_RECORD_BYTES + ERBF_MEMORY_BYTES; at += 4u) {
        uint32_t word;
        if (!erbf_old_read(0, bank, at, &word, 4u) || !erbf_page_write(bank, at, &word, 4u)) {
            return false;
        }
        record.crc = erbf_crc32(record.crc, &word, 4u);
    }
    return erbf_page_write(bank, 0, &record, ERBF_RECORD_BYTES) && erbf_page_flush();
}

/* Format 1 kept the banks in these cores' EEPROM libraries. They are copied while flash holds no record, newest first.
 * No copy is lesson 1, so no undo can empty the flash and bring them back. */
static inline void erbf_take_up_old_lessons(void) {
    const erbf_storage_t flash = {0, 0, 0, erbf_page_read}, old = {0, 0, 0, erbf_old_read};
    erbf_record_t record;
    erbf_survey_t survey;
    erbf_survey(&flash, &survey, &record);
    if (survey.newest != ERBF_NO_BANK) {
        return;
    }
    erbf_survey(&old, &survey, &record);
    if (survey.newest != ERBF_NO_BANK && erbf_old_copy(&old, survey.newest)) {
        (void)erbf_old_copy(&old, survey.newest ^ 1u);
    }
}

/* False if the sketch has grown into the banks. */
static inline bool erbf_eeprom_ready(void) {
    static bool looked, ready;
    if (!looked) {
        looked = true;
        ready = erbf_flash_ready();
        if (ready) {
            erbf_take_up_old_lessons();
        }
    }
    return ready;
}

static inline bool erbf_eeprom_erase(void *, uint8_t bank) {
    erbf_page.to = 0; /* Anything there is left from a save that failed. */
    return erbf_eeprom_ready() && erbf_flash_erase(bank);
}

static inline bool erbf_eeprom_write(void *, uint8_t bank, uint32_t offset, const void *data, uint32_t size) {
    return erbf_eeprom_ready() && erbf_page_write(bank, offset, data, size);
}

static inline bool erbf_eeprom_read(void *, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return erbf_eeprom_ready() && erbf_page_read(0, bank, offset, data, size);
}
