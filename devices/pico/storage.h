/* The banks are the last 16 KB of the room for the sketch, below any file system and the EEPROM's sector. */
#if defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)
#include <hardware/flash.h>

#define ERBF_FLASH_ROOM 8192u
#define ERBF_PAGE_BYTES FLASH_PAGE_SIZE

extern "C" uint8_t _FS_start, _EEPROM_start, __flash_binary_end;

static inline uintptr_t erbf_flash_address(uint8_t bank) {
    return (uintptr_t)&_FS_start - (2u - bank) * ERBF_FLASH_ROOM;
}

static inline bool erbf_flash_ready(void) {
    return (uintptr_t)&__flash_binary_end <= erbf_flash_address(0);
}

/* Nothing may run from flash while it changes. Under FreeRTOS, idling the other core sees to that. */
struct erbf_flash_lock_t {
    erbf_flash_lock_t() {
#ifndef __FREERTOS
        noInterrupts();
#endif
        rp2040.idleOtherCore();
    }
    ~erbf_flash_lock_t() {
        rp2040.resumeOtherCore();
#ifndef __FREERTOS
        interrupts();
#endif
    }
};

static inline bool erbf_flash_erase(uint8_t bank) {
    const erbf_flash_lock_t lock;
    flash_range_erase(erbf_flash_address(bank) - XIP_BASE, ((ERBF_BANK_BYTES - 1u) | (FLASH_SECTOR_SIZE - 1u)) + 1u);
    return true;
}

/* Only whole pages can be programmed, but a byte of ones changes nothing. */
static inline bool erbf_flash_program(uint8_t bank, uint32_t offset, const uint8_t *page, uint32_t, uint32_t) {
    const erbf_flash_lock_t lock;
    flash_range_program(erbf_flash_address(bank) + offset - XIP_BASE, page, FLASH_PAGE_SIZE);
    return true;
}

static inline bool erbf_flash_read(uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    memcpy(data, (const void *)(erbf_flash_address(bank) + offset), size);
    return true;
}

static inline bool erbf_flash_read_eeprom(uint32_t at, void *data, uint32_t size) {
    if (at + size > FLASH_SECTOR_SIZE) {
        return false;
    }
    volatile uintptr_t start = (uintptr_t)&_EEPROM_start; /* volatile: the compiler takes it for one byte */
    memcpy(data, (const void *)(start + at), size);
    return true;
}
#endif
