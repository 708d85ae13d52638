/* Cuts the power at every byte, and fails every read, of every step of a board's life, and prints how many cuts it made.
 * Usage: power_cut flash|eeprom BLANK_BYTE */
#include <stdio.h>
#include <stdlib.h>

#include "fake_flash.h"
#include "noise.h"

static fake_flash_t flash;
static long reads, failing_read = -1;

static bool flaky_read(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return reads++ != failing_read && fake_flash_read(context, bank, offset, data, size);
}

static const erbf_storage_t storage = {&flash, fake_flash_erase, fake_flash_write, flaky_read};
static erbf_t state;
static long cuts;

static bool knows(const erbf_memory_t *memory) {
    return !memcmp(&state.memory, memory, sizeof *memory);
}

static void boot(void) {
    fake_flash_power_on(&flash);
    erbf_init(&state);
    (void)erbf_load(&state, &storage);
}

/* A digit is a lesson, 'u' an undo and 'f' a factory reset. */
static bool take(char step) {
    if (step == 'u') {
        return erbf_undo(&state, &storage);
    }
    if (step == 'f') {
        return erbf_factory_reset(&state, &storage);
    }
    noise_window(&state, (uint8_t)(14 * (step - '0') + 9));
    assert(erbf_learn(&state, step % 2));
    erbf_finish(&state);
    return erbf_save(&state, &storage);
}

/* Returns the memory after `step`, and leaves the storage as an unbroken step does. */
static erbf_memory_t cut_everywhere(char step) {
    boot();
    const fake_flash_t start = flash;
    const erbf_memory_t before = state.memory;
    reads = 0;
    assert(take(step));
    const long all_reads = reads;
    const fake_flash_t end = flash;
    const erbf_memory_t after = state.memory;
    assert(!knows(&before));
    boot();
    assert(knows(&after));

    for (long byte = 0; byte < end.changed - start.changed; byte++) {
        cuts++;
        flash = start;
        boot();
        flash.budget = byte;
        assert(!take(step) && flash.dead);
        boot();
        assert(knows(&before) || knows(&after));
        /* What the cut left behind must not spoil the next try, or its undo. */
        if (knows(&before) && step != 'u') {
            assert(take(step));
            boot();
            assert(knows(&after));
            assert(erbf_undo(&state, &storage) && knows(&before));
        }
    }
    /* A step in which any one read fails has either done all its work, or says that it failed. */
    for (long read = 0; read < all_reads; read++) {
        flash = start;
        boot();
        failing_read = reads + read;
        const bool done = take(step);
        failing_read = -1;
        assert(!done || knows(&after));
        boot();
        assert(knows(&after) || (!done && knows(&before)));
    }
    flash = end;
    boot();
    return after;
}

int main(int argc, char **argv) {
    assert(argc == 3);
    fake_flash_new(&flash, !strcmp(argv[1], "eeprom"), (uint8_t)atoi(argv[2]));
    erbf_init(&state);
    const erbf_memory_t factory = state.memory;
    assert(!erbf_load(&state, &storage) && knows(&factory) && !erbf_undo(&state, &storage));
    assert(erbf_save(&state, &storage) && erbf_factory_reset(&state, &storage) && flash.changed == 0);

    cut_everywhere('1');
    cut_everywhere('u');
    assert(knows(&factory));
    cut_everywhere('2');
    const erbf_memory_t second = cut_everywhere('3');
    cut_everywhere('4');
    cut_everywhere('u');
    assert(knows(&second) && !erbf_undo(&state, &storage) && knows(&second));
    const erbf_memory_t third = cut_everywhere('5');
    cut_everywhere('f');
    assert(knows(&factory));
    cut_everywhere('u');
    assert(knows(&third));

    const long changed = flash.changed;
    assert(erbf_save(&state, &storage) && flash.changed == changed);
    flash.worn = true;
    assert(!take('6'));
    boot();
    assert(knows(&third));
    printf("%ld\n", cuts);
    return 0;
}
