/* A fuzzer's input as a script. Past its end it reads as zeros. */
#include <stddef.h>
#include <stdint.h>

static const uint8_t *script, *script_end;

static uint8_t next(void) {
    return script < script_end ? *script++ : 0;
}

static uint16_t next_u16(void) {
    const uint8_t low = next();
    return (uint16_t)(low | next() << 8);
}

/* Overwrites a few stretches. Starting from a valid memory gets far deeper than random bytes do. */
static void damage(uint8_t *bytes, size_t size) {
    for (uint8_t stretches = next() % 8; stretches--;) {
        size_t at = next_u16() % size;
        const uint8_t word[4] = {next(), next(), next(), next()};
        for (unsigned i = 0, length = 1u + next(); i < length && at < size; i++) {
            bytes[at++] = word[i % 4];
        }
    }
}
