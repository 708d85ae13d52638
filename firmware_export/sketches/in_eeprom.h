#include <EEPROM.h>

#ifdef E2END
static_assert(2UL * ERBF_BANK_BYTES <= E2END + 1UL, ERBF_TOO_LARGE);
#endif

/* False if the EEPROM is too small for two banks. */
static inline bool erbf_eeprom_ready(void) {
#if defined(ESP8266)
    static bool begun = false;
    if (!begun) {
        EEPROM.begin(2 * ERBF_BANK_BYTES);
    }
    begun = true;
#endif
    return (uint32_t)EEPROM.length() >= 2UL * ERBF_BANK_BYTES;
}

static inline bool erbf_eeprom_erase(void *, uint8_t) {
    return erbf_eeprom_ready();
}

static inline bool erbf_eeprom_write(void *, uint8_t bank, uint32_t offset, const void *data, uint32_t size) {
    if (!erbf_eeprom_ready()) {
        return false;
    }
    const int start = (int)(bank * ERBF_BANK_BYTES + offset);
    for (int i = 0; i < (int)size; i++) {
        const uint8_t byte = ((const uint8_t *)data)[i];
        if (EEPROM.read(start + i) != byte) {
            EEPROM.write(start + i, byte);
        }
    }
    return true;
}

static inline bool erbf_eeprom_read(void *, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    if (!erbf_eeprom_ready()) {
        return false;
    }
#if defined(ESP8266) /* Its EEPROM is in RAM until then. Every save ends by reading, so this commits it once. */
    if (!EEPROM.commit()) {
        return false;
    }
#endif
    const int start = (int)(bank * ERBF_BANK_BYTES + offset);
    for (int i = 0; i < (int)size; i++) {
        ((uint8_t *)data)[i] = EEPROM.read(start + i);
    }
    return true;
}
