#if defined(ARDUINO_UNOR4_MINIMA) || defined(ARDUINO_UNOR4_WIFI)
#define ERBF_HAS_TIMER 1
#include <FspTimer.h>

#define ERBF_TIMER_PRIORITY 14 /* below the serial port's 12, which must lose no byte while the pins are read */

static inline void erbf_timer_fired(timer_callback_args_t *) {
    erbf_tick(micros());
}

static inline bool erbf_timer_begin(uint32_t tick_us) {
    static FspTimer timer;
    uint8_t type = GPT_TIMER;
    const int8_t channel = FspTimer::get_available_timer(type, true); /* if need be, one that PWM might have used */
    return channel >= 0 &&
           timer.begin(TIMER_MODE_PERIODIC, type, (uint8_t)channel, 1e6f / (float)tick_us, 50.0f, erbf_timer_fired) &&
           timer.setup_overflow_irq(ERBF_TIMER_PRIORITY) && timer.open() && timer.start();
}
#endif
