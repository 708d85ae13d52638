/* Loads the two banks on standard input, then undoes, and prints what each call said. It writes the memory that was
 * loaded to the file "memory". Usage: store_status sound|unreadable|worn */
#include <stdio.h>

#include "fake_flash.h"

static fake_flash_t flash;
static erbf_t state;

static bool cannot_read(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    return !fake_flash_read(context, bank, offset, data, size);
}

int main(int argc, char **argv) {
    static const char *const names[] = {
        [ERBF_STORE_OK] = "ok",           [ERBF_STORE_RECOVERED] = "recovered", [ERBF_STORE_EMPTY] = "empty",
        [ERBF_STORE_FOREIGN] = "foreign", [ERBF_STORE_DAMAGED] = "damaged",     [ERBF_STORE_FAILED] = "failed"};
    assert(argc == 2);
    fake_flash_new(&flash, false, 0xFF);
    for (int bank = 0; bank < 2; bank++) {
        assert(fread(flash.banks[bank], ERBF_RECORD_BYTES + ERBF_MEMORY_BYTES, 1, stdin) == 1);
    }
    flash.worn = !strcmp(argv[1], "worn");
    const erbf_storage_t storage = {&flash, fake_flash_erase, fake_flash_write,
                                    strcmp(argv[1], "unreadable") ? fake_flash_read : cannot_read};
    erbf_init(&state);
    const bool loaded = erbf_load(&state, &storage);
    const erbf_status_t status = erbf_load_status(&state, &storage);
    assert(loaded == (status == ERBF_STORE_OK || status == ERBF_STORE_RECOVERED));
    FILE *file = fopen("memory", "wb");
    assert(file && fwrite(&state.memory, ERBF_MEMORY_BYTES, 1, file) == 1 && !fclose(file));
    printf("%s %s", names[status], names[erbf_undo_status(&state, &storage)]);
    return 0;
}
