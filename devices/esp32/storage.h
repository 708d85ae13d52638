/* Each bank is one value in NVS, which replaces a value whole or not at all, and spreads the wear. */
#if defined(ESP32)
#include <Preferences.h>

#define ERBF_FLASH_ROOM 4000u
#define ERBF_PAGE_BYTES ERBF_BANK_BYTES

/* Leaves `value` as erased flash is, unless one of this very size is stored. False if NVS cannot be read, which to
 * a reader includes a space that does not exist. */
static inline bool erbf_nvs_get(const char *space, bool read_only, const char *key, uint8_t *value, size_t size) {
    Preferences nvs;
    memset(value, 0xFF, size);
    const bool read = nvs.begin(space, read_only) &&
                      (!nvs.isKey(key) || nvs.getBytesLength(key) != size || nvs.getBytes(key, value, size) == size);
    nvs.end();
    return read;
}

/* NVS reads only whole values, so the last one is kept. */
static uint8_t erbf_nvs_copy[ERBF_BANK_BYTES];
static int erbf_nvs_copied = -1;

static inline bool erbf_flash_ready(void) {
    return true;
}

static inline bool erbf_flash_erase(uint8_t) {
    return true;
}

static inline bool erbf_flash_program(uint8_t bank, uint32_t, const uint8_t *page, uint32_t, uint32_t) {
    Preferences nvs;
    erbf_nvs_copied = -1;
    const bool stored =
        nvs.begin("edge-rbf") && nvs.putBytes(bank ? "bank1" : "bank0", page, ERBF_BANK_BYTES) == ERBF_BANK_BYTES;
    nvs.end();
    return stored;
}

static inline bool erbf_flash_read(uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    if (erbf_nvs_copied != bank) {
        erbf_nvs_copied = -1;
        if (!erbf_nvs_get("edge-rbf", false, bank ? "bank1" : "bank0", erbf_nvs_copy, ERBF_BANK_BYTES)) {
            return false;
        }
        erbf_nvs_copied = bank;
    }
    memcpy(data, erbf_nvs_copy + offset, size);
    return true;
}

static inline bool erbf_flash_read_eeprom(uint32_t at, void *data, uint32_t size) {
    uint8_t *whole = (uint8_t *)malloc(2 * ERBF_BANK_BYTES);
    if (!whole) {
        return false;
    }
    const bool read = erbf_nvs_get("eeprom", true, "eeprom", whole, 2 * ERBF_BANK_BYTES);
    memcpy(data, whole + at, size);
    free(whole);
    return read;
}
#endif
