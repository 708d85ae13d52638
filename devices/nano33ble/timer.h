#if defined(ARDUINO_ARDUINO_NANO33BLE)
#define ERBF_HAS_TIMER 1
#include <mbed.h>

/* analogRead takes a mutex, which an interrupt may not. So the interrupt wakes a thread that outranks the loop. */
static inline rtos::Thread &erbf_timer_thread(void) {
    static rtos::Thread thread(osPriorityRealtime);
    return thread;
}

static inline void erbf_timer_fired(void) {
    erbf_timer_thread().flags_set(1);
}

static inline void erbf_timer_serve(void) {
    for (;;) {
        rtos::ThisThread::flags_wait_any(1);
        erbf_tick(micros());
    }
}

static inline bool erbf_timer_begin(uint32_t tick_us) {
    static mbed::Ticker ticker;
    if (erbf_timer_thread().start(erbf_timer_serve) != osOK) {
        return false;
    }
    ticker.attach(erbf_timer_fired, std::chrono::microseconds(tick_us));
    return true;
}
#endif
