/* The banks are the upper 4 KB of the data flash, which leaves the lower 4 KB to the EEPROM library.
 * That library would rewrite a whole block for each byte. */
#if defined(ARDUINO_UNOR4_MINIMA) || defined(ARDUINO_UNOR4_WIFI)
#include <DataFlashBlockDevice.h>

#define ERBF_FLASH_ROOM 2048u
#define ERBF_PAGE_BYTES 64u

static inline uint32_t erbf_flash_address(uint8_t bank) {
    return FLASH_TOTAL_SIZE - (2u - bank) * ERBF_FLASH_ROOM;
}

static inline bool erbf_flash_ready(void) {
    return true;
}

/* A block at a time: asked for more, the core erases the first one again and again. */
static inline bool erbf_flash_erase(uint8_t bank) {
    for (uint32_t at = 0; at < ERBF_BANK_BYTES; at += FLASH_BLOCK_SIZE) {
        if (DataFlashBlockDevice::getInstance().erase(erbf_flash_address(bank) + at, FLASH_BLOCK_SIZE) != 0) {
            return false;
        }
    }
    return true;
}

static inline bool erbf_flash_program(uint8_t bank, uint32_t offset, const uint8_t *page, uint32_t from, uint32_t to) {
    const uint32_t address = erbf_flash_address(bank) + offset + from;
    return DataFlashBlockDevice::getInstance().program(page + from, address, to - from) == 0;
}

static inline bool erbf_flash_read_eeprom(uint32_t at, void *data, uint32_t size) {
    return DataFlashBlockDevice::getInstance().read(data, at, size) == 0;
}

static inline bool erbf_flash_read(uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return erbf_flash_read_eeprom(erbf_flash_address(bank) + offset, data, size);
}
#endif
