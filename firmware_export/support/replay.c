/* A recording in place of a sensor, for emulators: replay.bin holds int32 frames, and is played in a loop.
 * Under QEMU the file is read by semihosting, Renode holds it in memory, and simavr_board.c serves it through a
 * spare register. */
#include "sensor.h"

#include <stdbool.h>

#if defined(__AVR__)
#include <avr/io.h>

static void rewind_recording(void) {
    GPIOR1 = 0;
}

static bool read_frame(int32_t *frame, uint8_t channels) {
    for (uint16_t i = 0; i < channels * sizeof *frame; i++) {
        ((uint8_t *)frame)[i] = GPIOR1;
    }
    return true;
}
#elif defined(REPLAY_ADDRESS)
/* A count of values, and then those. */
#define RECORDING ((const int32_t *)REPLAY_ADDRESS)

static int32_t played;

static void rewind_recording(void) {
    played = 0;
}

static bool read_frame(int32_t *frame, uint8_t channels) {
    if (played == RECORDING[0]) {
        return false;
    }
    for (uint8_t i = 0; i < channels; i++) {
        frame[i] = RECORDING[++played];
    }
    return true;
}
#elif __STDC_HOSTED__
#include <stdio.h>

static FILE *file;

static void rewind_recording(void) {
    if (!file) {
        file = fopen("replay.bin", "rb");
    }
    if (file) {
        rewind(file);
    }
}

static bool read_frame(int32_t *frame, uint8_t channels) {
    return file && fread(frame, sizeof *frame, channels, file) == channels;
}
#else
enum { SYS_OPEN = 0x01, SYS_READ = 0x06, SYS_SEEK = 0x0A };

static uintptr_t file;

static uintptr_t ask_host(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    uintptr_t arguments[3] = {first, second, third};
#ifdef __riscv
    register uintptr_t result __asm__("a0") = operation;
    register uintptr_t *block __asm__("a1") = arguments;
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n"
                     "slli zero, zero, 0x1f\nebreak\nsrai zero, zero, 7\n.option pop"
                     : "+r"(result)
                     : "r"(block)
                     : "memory");
#else
    register uintptr_t result __asm__("r0") = operation;
    register uintptr_t *block __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(result) : "r"(block) : "memory");
#endif
    return result;
}

static void rewind_recording(void) {
    static const char name[] = "replay.bin";
    if (!file) {
        file = ask_host(SYS_OPEN, (uintptr_t)name, 1 /* "rb" */, sizeof name - 1);
    }
    ask_host(SYS_SEEK, file, 0, 0);
}

static bool read_frame(int32_t *frame, uint8_t channels) {
    return ask_host(SYS_READ, file, (uintptr_t)frame, channels * sizeof *frame) == 0; /* bytes not read */
}
#endif

void sensor_read(int32_t *frame, uint8_t channels, uint32_t index) {
    if (index > 0 && read_frame(frame, channels)) {
        return;
    }
    rewind_recording();
    read_frame(frame, channels);
}
