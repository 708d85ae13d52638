#define CHIP_BASE 0x600F8000
#define CHIP_EEPROM 0 /* It lies elsewhere, but only its functions reach it. */
#define F_CPU_ACTUAL 600000000u
#define ARM_DWT_CYCCNT (chip_now * 600u)

extern "C" __attribute__((weak)) void eepromemu_flash_erase_sector(void *address) {
    chip_erase((uint8_t *)address, 4096, 45000);
}

extern "C" __attribute__((weak)) void eepromemu_flash_write(void *address, const void *data, uint32_t size) {
    assert((uintptr_t)address % 256 + size <= 256); /* The chip would wrap within the page. */
    chip_program((uint8_t *)address, data, size, false);
    chip_pass(400, true);
}

static inline void eeprom_read_block(void *data, const void *address, uint32_t size) {
    for (uintptr_t i = 0; i < size; i++) {
        ((uint8_t *)data)[i] = (uintptr_t)address + i < 1080 ? chip_flash[(uintptr_t)address + i] : 0xFF;
    }
}

struct IntervalTimer {
    bool begin(void (*callback)(void), uint32_t period) {
        chip_start_timer(callback, period, false);
        return true;
    }
};
