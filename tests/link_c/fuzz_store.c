/* libFuzzer against stored state: damaged records, most with a true CRC, are loaded and then used. */
#include "fake_flash.h"
#include "fuzz_input.h"
#include "noise.h"

static fake_flash_t flash;
static const erbf_storage_t storage = {&flash, fake_flash_erase, fake_flash_write, fake_flash_read};
static erbf_t state;

static void forge(uint8_t *bank) {
    erbf_record_t record = {ERBF_RECORD_FORMAT, ERBF_RECORD_OWNER, (uint32_t)(int8_t)next(), 0};
    uint8_t *memory = bank + sizeof record;
    memcpy(memory, &state.memory, sizeof state.memory);
    damage(memory, sizeof state.memory);
    record.crc = erbf_crc32(erbf_crc32(0, &record, sizeof record - 4), memory, sizeof state.memory);
    memcpy(bank, &record, sizeof record);
    if (next() % 8 == 7) {
        damage(bank, FAKE_BANK_BYTES);
    }
}

static void predict(void) {
    char name[8];
    const int label = erbf_predict(&state);
    assert(label >= ERBF_UNKNOWN && label < erbf_class_count(&state));
    assert(erbf_class_name(&state, erbf_nearest(&state), name, sizeof name) < sizeof name);
    (void)(erbf_confidence(&state) + erbf_strength(&state) + erbf_drift(&state));
}

/* What a lesson leaves must load again. */
static void save(void) {
    const bool kept = erbf_finish(&state);
    const erbf_memory_t memory = state.memory;
    assert(erbf_save(&state, &storage) == kept);
    (void)erbf_load(&state, &storage);
    assert(!memcmp(&memory, &state.memory, sizeof memory));
}

static void step(void) {
    const uint8_t kind = next() % 9, argument = next();
    const char name[] = {(char)argument, (char)next(), 0};
    switch (kind) {
    case 0:
        noise_window(&state, argument);
        break;
    case 1:
        predict();
        break;
    case 2:
        for (int i = 0; i <= argument / 16; i++) {
            (void)erbf_learn(&state, argument % 16 - 1);
        }
        break;
    case 3:
        (void)erbf_add_class(&state, name);
        break;
    case 4:
        (void)erbf_forget(&state, argument % 16 - 1);
        break;
    case 5:
        erbf_recalibrate(&state);
        break;
    case 6:
        erbf_finish(&state);
        (void)erbf_undo(&state, &storage);
        break;
    case 7:
        erbf_finish(&state);
        assert(erbf_factory_reset(&state, &storage));
        break;
    default:
        save();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script = data;
    script_end = data + size;
    fake_flash_new(&flash, next() & 1, 0xFF);
    erbf_init(&state);
    forge(flash.banks[0]);
    if (next() & 1) {
        forge(flash.banks[1]);
    }
    (void)erbf_load(&state, &storage);
    noise_window(&state, next());
    predict();
    while (script < script_end) {
        step();
    }
    save();
    return 0;
}
