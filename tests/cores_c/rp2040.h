#define CHIP_BASE 0x101F8000 /* the test puts _FS_start and _EEPROM_start at the last sector */
#define CHIP_EEPROM 0x7000
#define XIP_BASE 0x10000000u
#define FLASH_PAGE_SIZE 256u
#define FLASH_SECTOR_SIZE 4096u

static bool interrupts_masked;
static inline void noInterrupts() {
    interrupts_masked = true;
}
static inline void interrupts() {
    interrupts_masked = false;
}

static struct {
    bool idle;
    void idleOtherCore() {
        idle = true;
    }
    void resumeOtherCore() {
        idle = false;
    }
} rp2040;

static inline void flash_range_erase(uintptr_t offset, size_t size) {
    assert(interrupts_masked && rp2040.idle && size % FLASH_SECTOR_SIZE == 0);
    for (size_t at = 0; at < size; at += FLASH_SECTOR_SIZE) {
        chip_erase((uint8_t *)(XIP_BASE + offset + at), FLASH_SECTOR_SIZE, 45000);
    }
}

static inline void flash_range_program(uintptr_t offset, const uint8_t *data, size_t size) {
    assert(interrupts_masked && rp2040.idle && offset % FLASH_PAGE_SIZE == 0 && size % FLASH_PAGE_SIZE == 0);
    chip_program((uint8_t *)(XIP_BASE + offset), data, (uint32_t)size, true);
    chip_pass(400, true);
}

struct repeating_timer_t {};
static inline bool add_repeating_timer_us(int64_t delay, bool (*callback)(repeating_timer_t *), void *,
                                          repeating_timer_t *timer) {
    assert(delay < 0); /* Otherwise it counts from the end of the callback, and drifts. */
    chip_start_timer([=] { assert(callback(timer)); }, (uint32_t)-delay, true);
    return true;
}
