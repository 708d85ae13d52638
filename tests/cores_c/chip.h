/* A chip for the models of the cores: NOR flash whose power can fail at any byte, a clock, and one timer.
 * Each boot is a process of its own, and flash is the memory that they share. It aborts on misuse. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <functional>

enum { CHIP_POWER_CUT = 9, CHIP_BYTES = 0x8000 };

/* What outlasts a power cut, apart from flash. */
struct chip_log_t {
    long budget; /* steps until the power fails; negative for never */
    long steps;  /* bytes programmed, and eighths of sectors erased */
    long erases;
    uint8_t memory[16384];
};

static chip_log_t *chip_log;
static uint8_t *chip_flash; /* the CHIP_BYTES that the core's model may touch */

static uint32_t chip_now, chip_masked_us, chip_period, chip_due;
static std::function<void()> chip_timer;
static bool chip_catches_up, chip_in_interrupt;

/* While the core is halted no tick is served. Afterwards a timer serves either all that it missed, or one. */
static inline void chip_pass(uint32_t us, bool halted = false) {
    const uint32_t end = chip_now + us;
    chip_masked_us += halted ? us : 0;
    chip_now = halted ? end : chip_now;
    while (chip_timer && (int32_t)(end - chip_due) >= 0) {
        chip_now = halted ? end : chip_due;
        do {
            chip_due += chip_period;
        } while (!chip_catches_up && (int32_t)(chip_now - chip_due) >= 0);
        chip_in_interrupt = true;
        chip_timer();
        chip_in_interrupt = false;
    }
    chip_now = end;
}

static inline void chip_start_timer(std::function<void()> callback, uint32_t period, bool catches_up) {
    chip_timer = callback;
    chip_period = period;
    chip_due = chip_now + period;
    chip_catches_up = catches_up;
}

/* The byte at which the power fails gets only some of its new bits. */
static inline void chip_step(uint8_t *byte, uint8_t value) {
    assert(byte >= chip_flash && byte < chip_flash + CHIP_BYTES);
    chip_log->steps++;
    if (chip_log->budget-- == 0) {
        *byte = (uint8_t)((*byte & 0x5A) | (value & 0xA5));
        _exit(CHIP_POWER_CUT);
    }
    *byte = value;
}

/* From the end, so that an old header outlives its memory. */
static inline void chip_erase(uint8_t *sector, uint32_t size, uint32_t halt_us) {
    assert((sector - chip_flash) % size == 0);
    chip_log->erases++;
    for (uint32_t end = size; end; end -= size / 8) {
        chip_step(sector + end - size / 8, 0xFF);
        memset(sector + end - size / 8, 0xFF, size / 8);
    }
    chip_pass(halt_us, true);
}

/* No byte is programmed twice, though ones may be sent again where `ones_are_free`. */
static inline void chip_program(uint8_t *to, const void *data, uint32_t size, bool ones_are_free) {
    for (uint32_t i = 0; i < size; i++) {
        const uint8_t byte = ((const uint8_t *)data)[i];
        if (!(ones_are_free && byte == 0xFF)) {
            assert(to[i] == 0xFF);
            chip_step(to + i, byte);
        }
    }
}
