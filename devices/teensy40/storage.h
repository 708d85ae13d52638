/* Its EEPROM has only 1,080 bytes. The banks end at 1 MB of flash, below all that LittleFS_Program may take. */
#if defined(ARDUINO_TEENSY40)
#define ERBF_FLASH_ROOM 8192u
#define ERBF_PAGE_BYTES 256u
#define ERBF_FLASH_BASE 0x60000000u
#define ERBF_SECTOR_BYTES 4096u

/* The core has these for LittleFS, and no header declares them. */
extern "C" void eepromemu_flash_write(void *address, const void *data, uint32_t size);
extern "C" void eepromemu_flash_erase_sector(void *address);
extern "C" unsigned long _flashimagelen;

static inline uintptr_t erbf_flash_address(uint8_t bank) {
    return ERBF_FLASH_BASE + 0x100000u - (2u - bank) * ERBF_FLASH_ROOM;
}

static inline bool erbf_flash_ready(void) {
    return ERBF_FLASH_BASE + (uintptr_t)&_flashimagelen <= erbf_flash_address(0);
}

static inline bool erbf_flash_erase(uint8_t bank) {
    for (uint32_t at = 0; at < ERBF_BANK_BYTES; at += ERBF_SECTOR_BYTES) {
        eepromemu_flash_erase_sector((void *)(erbf_flash_address(bank) + at));
    }
    return true;
}

static inline bool erbf_flash_program(uint8_t bank, uint32_t offset, const uint8_t *page, uint32_t from, uint32_t to) {
    eepromemu_flash_write((void *)(erbf_flash_address(bank) + offset + from), page + from, to - from);
    return true;
}

static inline bool erbf_flash_read(uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    memcpy(data, (const void *)(erbf_flash_address(bank) + offset), size);
    return true;
}

static inline bool erbf_flash_read_eeprom(uint32_t at, void *data, uint32_t size) {
    eeprom_read_block(data, (const void *)(uintptr_t)at, size); /* Past its end, it gives ones. */
    return true;
}
#endif
