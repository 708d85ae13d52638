/* erbf_eeprom: two banks for erbf_load, erbf_save and erbf_undo. Include the model's header first.
 * They are in flash on the cores listed here, and on some others at the start of the EEPROM. Elsewhere, or if you
 * define ERBF_NO_STORAGE, ERBF_HAS_EEPROM is 0 and lessons last until a reset. */
#ifndef ERBF_STORAGE_INCLUDED
#define ERBF_STORAGE_INCLUDED

#include <Arduino.h>

#define ERBF_TOO_LARGE "This board cannot save so large a model. Train it with --board, or define ERBF_NO_STORAGE."

#if ERBF_LEARNS && !defined(ERBF_NO_STORAGE)
/* A core with flash for us defines ERBF_FLASH_ROOM, ERBF_PAGE_BYTES and five functions erbf_flash_*. */

/* @FLASHES@ */

#if defined(ERBF_FLASH_ROOM)
#define ERBF_HAS_EEPROM 1
/* @IN_FLASH@ */
#elif defined(__AVR__) || defined(ESP8266) || defined(TEENSYDUINO) || defined(ARDUINO_ARCH_RENESAS)
#define ERBF_HAS_EEPROM 1
/* @IN_EEPROM@ */
#endif
#endif

#ifndef ERBF_HAS_EEPROM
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
static const erbf_storage_t erbf_eeprom = {0, erbf_eeprom_erase, erbf_eeprom_write, erbf_eeprom_read};
#endif

#endif
