#if defined(ESP32)
#define ERBF_HAS_TIMER 1
#include <esp_timer.h>

static inline void erbf_timer_fired(void *) {
    erbf_tick(micros());
}

/* The callback runs in the timer's own task, where analogRead may take its locks. */
static inline bool erbf_timer_begin(uint32_t tick_us) {
    static esp_timer_handle_t timer;
    esp_timer_create_args_t settings = {};
    settings.callback = erbf_timer_fired;
    settings.name = "edge-rbf";
    return esp_timer_create(&settings, &timer) == ESP_OK && esp_timer_start_periodic(timer, tick_us) == ESP_OK;
}
#endif
