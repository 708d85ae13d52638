#if defined(TEENSYDUINO) && defined(__IMXRT1062__)
#define ERBF_HAS_TIMER 1

/* micros() stands still while flash is erased, and would hide that gap. The count of cycles does not. */
static inline void erbf_timer_fired(void) {
    static uint32_t counted, now_us;
    const uint32_t each = F_CPU_ACTUAL / 1000000u, elapsed = (ARM_DWT_CYCCNT - counted) / each;
    counted += elapsed * each;
    now_us += elapsed;
    erbf_tick(now_us);
}

static inline bool erbf_timer_begin(uint32_t tick_us) {
    static IntervalTimer timer;
    return timer.begin(erbf_timer_fired, tick_us);
}
#endif
