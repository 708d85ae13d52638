/* Two banks in the EEPROM library, on the cores known to have one. Include the model's header first.
 * They take the start of the EEPROM. ERBF_HAS_EEPROM is 0 elsewhere, and lessons then last until a reset. */
#ifndef ERBF_STORAGE_INCLUDED
#define ERBF_STORAGE_INCLUDED

#include <Arduino.h>

/* These keep the "EEPROM" in RAM, and write it to flash on commit. */
#if defined(ESP32) || defined(ESP8266) || (defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED))
#define ERBF_EEPROM_COMMITS 1
#else
#define ERBF_EEPROM_COMMITS 0
#endif

#if ERBF_LEARNS && (ERBF_EEPROM_COMMITS || defined(__AVR__) || defined(TEENSYDUINO) || defined(ARDUINO_ARCH_RENESAS))
#define ERBF_HAS_EEPROM 1
#include <EEPROM.h>

/* False if the EEPROM is too small for two banks. */
static inline bool erbf_eeprom_ready(void) {
#if ERBF_EEPROM_COMMITS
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
#if ERBF_EEPROM_COMMITS
    if (offset < ERBF_RECORD_BYTES) {
        return EEPROM.commit(); /* The header is written last. */
    }
#endif
    return true;
}

static inline bool erbf_eeprom_read(void *, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    if (!erbf_eeprom_ready()) {
        return false;
    }
    const int start = (int)(bank * ERBF_BANK_BYTES + offset);
    for (int i = 0; i < (int)size; i++) {
        ((uint8_t *)data)[i] = EEPROM.read(start + i);
    }
    return true;
}
#else
#define ERBF_HAS_EEPROM 0
static inline bool erbf_eeprom_ready(void) {
    return false;
}
static inline bool erbf_eeprom_erase(void *, uint8_t) {
    return false;
}
static inline bool erbf_eeprom_write(void *, uint8_t, uint32_t, const void *, uint32_t) {
    return false;
}
static inline bool erbf_eeprom_read(void *, uint8_t, uint32_t, void *, uint32_t) {
    return false;
}
#endif

#if ERBF_LEARNS
/* For erbf_load, erbf_save and erbf_undo. */
static const erbf_storage_t erbf_eeprom = {0, erbf_eeprom_erase, erbf_eeprom_write, erbf_eeprom_read};
#endif

#endif
