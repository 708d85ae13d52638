#if defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED)
#define ERBF_HAS_TIMER 1
#include <pico/time.h>

static inline bool erbf_timer_fired(repeating_timer_t *) {
    erbf_tick(micros());
    return true;
}

/* A delay below zero counts from the start of one call to the start of the next. */
static inline bool erbf_timer_begin(uint32_t tick_us) {
    static repeating_timer_t timer;
    return add_repeating_timer_us(-(int64_t)tick_us, erbf_timer_fired, 0, &timer);
}
#endif
