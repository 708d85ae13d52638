/* Models of the parts of five Arduino cores that the sketches use, each as its core documents or implements it.
 * The test makes the cores' other headers, which are empty. CHIP_BASE is where the modelled flash lies, and
 * CHIP_EEPROM is where in it the core's EEPROM library keeps its bytes. */
#pragma once
#include "chip.h"

#include <string>

enum { A0 = 14, A1, A2, A3, A4, A5, A6, A7, INPUT_PULLUP, LOW = 0 };
#define F(text) text

static struct {
    std::string sent;
    void begin(long) {}
    int read() {
        return -1;
    }
    void write(const uint8_t *bytes, size_t size) {
        sent.append((const char *)bytes, size);
    }
    template <typename Text> void print(Text) {}
    void println(long) {}
    void println(const char *text = "") {
        sent = sent + text + "\n";
    }
} Serial __attribute__((unused));

static inline uint32_t micros() {
#if defined(TEENSYDUINO) /* It counts interrupts, so it loses the time for which they were masked. */
    return chip_now - chip_masked_us;
#else
    return chip_now;
#endif
}
static inline uint32_t millis() {
    return micros() / 1000;
}
static inline void yield() {}
static inline void pinMode(int, int) {}
static inline void analogWrite(int, int) {}

static inline int digitalRead(int) {
    return 1;
}

static inline int analogRead(int pin) {
#if defined(ESP32) || defined(ARDUINO_ARCH_MBED)
    assert(!chip_in_interrupt); /* It takes a mutex. */
#endif
    return pin;
}

#if defined(ESP32)
#include "esp32.h"
#elif defined(ARDUINO_ARCH_RP2040)
#include "rp2040.h"
#elif defined(ARDUINO_ARCH_MBED)
#include "nrf52840.h"
#elif defined(TEENSYDUINO)
#include "imxrt1062.h"
#else
#include "ra4m1.h"
#endif
