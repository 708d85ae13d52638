/* Two banks of flash or EEPROM in RAM, whose power can fail at any byte. It aborts on misuse. */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "model.h"

#if ERBF_LEARNS
#define FAKE_BANK_BYTES ERBF_BANK_BYTES
#define FAKE_PROGRAM_BYTES ERBF_PROGRAM_BYTES
#else
#define FAKE_BANK_BYTES 8u
#define FAKE_PROGRAM_BYTES 4u
#endif

typedef struct {
    uint8_t banks[2][FAKE_BANK_BYTES];
    bool erased[2][FAKE_BANK_BYTES];
    bool eeprom;  /* erasing does nothing, and a write replaces a byte */
    bool worn;    /* writes claim success and do nothing */
    bool dead;    /* the power has failed */
    long budget;  /* bytes until it fails; negative for never */
    long changed; /* bytes erased or written */
} fake_flash_t;

static inline void fake_flash_new(fake_flash_t *flash, bool eeprom, uint8_t blank) {
    memset(flash, 0, sizeof *flash);
    memset(flash->banks, blank, sizeof flash->banks);
    flash->eeprom = eeprom;
    flash->budget = -1;
}

static inline void fake_flash_power_on(fake_flash_t *flash) {
    flash->dead = false;
    flash->budget = -1;
    memset(flash->erased, 0, sizeof flash->erased);
}

/* The byte at which the power fails gets only some of its new bits. */
static inline void fake_flash_set(fake_flash_t *flash, uint8_t *byte, uint8_t value) {
    if (flash->dead || flash->worn) {
        return;
    }
    flash->changed++;
    flash->dead = flash->budget-- == 0;
    *byte = flash->dead ? (uint8_t)((*byte & 0x5A) | (value & 0xA5)) : value;
}

static inline bool fake_flash_erase(void *context, uint8_t bank) {
    fake_flash_t *flash = (fake_flash_t *)context;
    assert(bank < 2);
    /* From the end, so that an old header outlives its memory. */
    for (uint32_t at = FAKE_BANK_BYTES; at--;) {
        if (!flash->eeprom) {
            fake_flash_set(flash, &flash->banks[bank][at], 0xFF);
        }
        flash->erased[bank][at] = true;
    }
    return !flash->dead;
}

static inline bool fake_flash_write(void *context, uint8_t bank, uint32_t offset, const void *data, uint32_t size) {
    fake_flash_t *flash = (fake_flash_t *)context;
    assert(bank < 2 && offset % FAKE_PROGRAM_BYTES == 0 && size % FAKE_PROGRAM_BYTES == 0);
    assert(size > 0 && offset + size <= FAKE_BANK_BYTES && (uintptr_t)data % 4 == 0);
    for (uint32_t i = 0; i < size; i++) {
        assert(flash->erased[bank][offset + i]);
        flash->erased[bank][offset + i] = false;
        fake_flash_set(flash, &flash->banks[bank][offset + i], ((const uint8_t *)data)[i]);
    }
    return !flash->dead;
}

static inline bool fake_flash_read(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    const fake_flash_t *flash = (const fake_flash_t *)context;
    assert(bank < 2 && offset % 4 == 0 && size % 4 == 0 && offset + size <= FAKE_BANK_BYTES);
    memcpy(data, &flash->banks[bank][offset], size);
    return true;
}
