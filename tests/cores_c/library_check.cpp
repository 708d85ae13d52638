/* The library's storage and sampling on a modelled core. It prints how many power cuts it made, and the most erases
 * that one step took. Standard input holds what the EEPROM library had stored: two banks, or nothing. */
#include <stdio.h>
#include <sys/wait.h>

#include <vector>

#include <erbf.h>
#include <erbf_sampling.h>
#include <erbf_storage.h>

typedef std::vector<uint8_t> bytes_t;

static erbf_t state;
static long cuts, most_erases;

/* A digit is a lesson, 'u' an undo, 'f' a factory reset, and '-' nothing. */
static bool take(char step) {
    if (step == 'u' || step == 'f' || step == '-') {
        return step == '-' || (step == 'u' ? erbf_undo : erbf_factory_reset)(&state, &erbf_eeprom);
    }
    state.memory.fraction[0][0] = (int8_t)step;
    state.memory.count[state.memory.neurons - 1] = (uint16_t)step;
    return erbf_save(&state, &erbf_eeprom);
}

/* Boots, and takes a step. Returns the memory afterwards, or nothing if the power failed. */
static bytes_t boot(char step, long budget = -1, bool succeeds = true) {
    int status;
    chip_log->budget = budget;
    chip_log->steps = chip_log->erases = 0;
    if (!fork()) {
        erbf_init(&state);
        (void)erbf_load(&state, &erbf_eeprom);
        assert(take(step) == succeeds);
        memcpy(chip_log->memory, &state.memory, ERBF_MEMORY_BYTES);
        _exit(0);
    }
    wait(&status);
    assert(WIFEXITED(status) && WEXITSTATUS(status) == (budget < 0 ? 0 : CHIP_POWER_CUT));
    return bytes_t(chip_log->memory, chip_log->memory + (budget < 0 ? ERBF_MEMORY_BYTES : 0));
}

/* Leaves flash as an unbroken step does, and returns the memory. */
static bytes_t cut_everywhere(char step, const bytes_t &before) {
    const bytes_t start(chip_flash, chip_flash + CHIP_BYTES), after = boot(step);
    const long steps = chip_log->steps;
    most_erases = step != '-' && chip_log->erases > most_erases ? chip_log->erases : most_erases;
    const bytes_t end(chip_flash, chip_flash + CHIP_BYTES);
    assert(boot('-') == after && chip_log->steps == 0 && (after != before || step == '-'));
    for (long cut = 0; cut < steps; cut += STRIDE) {
        cuts++;
        memcpy(chip_flash, start.data(), CHIP_BYTES);
        boot(step, cut);
        const bytes_t found = boot('-');
        assert(found == before || found == after);
        if (found != after && step != 'u' && cut % 16 == 0) { /* What the cut left must not spoil the next try. */
            assert(boot(step) == after && boot('-') == after);
        }
    }
    memcpy(chip_flash, end.data(), CHIP_BYTES);
    return after;
}

/* Each frame holds the time, in tenths of a period. */
static int32_t read_time(uint8_t) {
    (void)analogRead(A0);
    return (int32_t)(chip_now / (ERBF_FRAME_US / 10));
}

/* Frames are a period apart unless one is marked as following a gap. Returns how many were. */
static int count_gaps(int frames) {
    static int32_t last = -1;
    int gaps = 0;
    while (frames) {
        int32_t frame[ERBF_CHANNELS];
        const uint8_t kind = erbf_next_frame(frame, read_time);
        if (kind == ERBF_NOT_DUE) {
            chip_pass(ERBF_FRAME_US * 4 / 3); /* a busy loop */
            continue;
        }
        assert(last < 0 || (kind == ERBF_DUE ? abs(frame[0] - last - 10) <= 5 : frame[0] - last > 15));
        last = frame[0];
        gaps += kind == ERBF_DUE_AFTER_GAP;
        frames--;
    }
    return gaps;
}

static void check_sampling(void) {
    chip_log->budget = -1;
    erbf_init(&state);
    (void)erbf_load(&state, &erbf_eeprom);
    assert(erbf_start_timer(read_time) && count_gaps(300) == 0);
    chip_pass(80000); /* a slow lesson */
    assert(count_gaps(300) == 0);
    const uint32_t masked = chip_masked_us;
    assert(take('9'));
    const int gaps = count_gaps(300);
    assert(chip_masked_us - masked > 2 * ERBF_FRAME_US ? gaps > 0 : gaps == 0);
    chip_pass(100000 + 9 * ERBF_FRAME_US); /* more than the queue holds */
    assert(count_gaps(300) == 1);
}

int main(void) {
    const int sharing = MAP_SHARED | MAP_ANONYMOUS, access = PROT_READ | PROT_WRITE;
    chip_log = (chip_log_t *)mmap(0, sizeof *chip_log, access, sharing, -1, 0);
    chip_flash = (uint8_t *)mmap((void *)CHIP_BASE, CHIP_BYTES, access, sharing | MAP_FIXED_NOREPLACE, -1, 0);
    assert(chip_flash == (uint8_t *)CHIP_BASE);
    memset(chip_flash, 0xFF, CHIP_BYTES);
    const bytes_t factory = boot('-');
    bytes_t old(2 * ERBF_BANK_BYTES);
    if (fread(old.data(), old.size(), 1, stdin) == 1) {
#ifdef CHIP_EEPROM
        const uint32_t size = (uint32_t)old.size();
        memcpy(chip_flash + CHIP_EEPROM, old.data(), size);
#ifdef ESP32
        memcpy(chip_flash + CHIP_EEPROM - 4, &size, 4);
#endif
#endif
        const bytes_t first(&old[ERBF_RECORD_BYTES], &old[ERBF_BANK_BYTES]);
        const bytes_t second(old.end() - ERBF_MEMORY_BYTES, old.end());
        assert(cut_everywhere('-', second) == second && boot('u') == first && boot('u', -1, false) == first);
        assert(boot('f') == factory && boot('-') == factory);
    } else {
        assert(cut_everywhere('u', cut_everywhere('1', factory)) == factory);
        const bytes_t third = boot('3');
        assert(cut_everywhere('u', cut_everywhere('5', third)) == third);
        assert(cut_everywhere('7', boot('f')) != factory && boot('u') == factory);
#ifdef ESP32
        nvs_fails = true;
        assert(erbf_load_status(&state, &erbf_eeprom) == ERBF_STORE_FAILED && !take('f'));
        nvs_fails = false;
#endif
        check_sampling();
    }
    printf("%ld %ld\n", cuts, most_erases);
    return 0;
}
