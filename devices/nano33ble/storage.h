/* The banks are the last 16 KB of flash. */
#if defined(ARDUINO_ARDUINO_NANO33BLE)
#include <mbed.h>

#define ERBF_FLASH_ROOM 8192u
#define ERBF_PAGE_BYTES 64u /* Programming halts the core, for 41 us a word. */

static inline mbed::FlashIAP &erbf_flash(void) {
    static mbed::FlashIAP flash;
    return flash;
}

static inline uint32_t erbf_flash_address(uint8_t bank) {
    return erbf_flash().get_flash_start() + erbf_flash().get_flash_size() - (2u - bank) * ERBF_FLASH_ROOM;
}

static inline bool erbf_flash_ready(void) {
    return erbf_flash().init() == 0 && FLASHIAP_APP_ROM_END_ADDR <= erbf_flash_address(0);
}

static inline bool erbf_flash_erase(uint8_t bank) {
    const uint32_t sector = erbf_flash().get_sector_size(erbf_flash_address(bank));
    return erbf_flash().erase(erbf_flash_address(bank), ((ERBF_BANK_BYTES - 1u) | (sector - 1u)) + 1u) == 0;
}

static inline bool erbf_flash_program(uint8_t bank, uint32_t offset, const uint8_t *page, uint32_t from, uint32_t to) {
    return erbf_flash().program(page + from, erbf_flash_address(bank) + offset + from, to - from) == 0;
}

static inline bool erbf_flash_read(uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return erbf_flash().read(data, erbf_flash_address(bank) + offset, size) == 0;
}

static inline bool erbf_flash_read_eeprom(uint32_t, void *, uint32_t) {
    return false; /* It has none. */
}
#endif
