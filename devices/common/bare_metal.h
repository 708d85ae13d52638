/* What a 32-bit port needs in place of a C library. It goes with sections.ld. */
#include <stddef.h>

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

/* Compilers call these two by themselves. `volatile` keeps each loop from becoming a call to itself. */
void *memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((volatile uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    }
    return to;
}

void *memset(void *to, int value, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((volatile uint8_t *)to)[i] = (uint8_t)value;
    }
    return to;
}

/* Needs a stack and nothing else. */
void start(void) {
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    main();
    for (;;) {
    }
}

/* Flash is programmed a word at a time, and the source may not be aligned. */
static inline uint32_t word_at(const void *data, uint32_t offset) {
    uint32_t word;
    memcpy(&word, (const uint8_t *)data + offset, 4);
    return word;
}
