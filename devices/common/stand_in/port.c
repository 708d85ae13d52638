/* A port that does nothing. It stands in for an Arduino core, so that a model can be measured without that core. */
#include "port.h"

/* A sketch always has a queue of frames. */
#undef OWN_SENSOR
#define OWN_SENSOR 1

#include "common/bare_metal.h"
#include "common/frames.h"

/* The compiler must not know that nothing ever happens. */
static volatile int anything;

void port_init(void) {}
void port_idle(void) {}

int port_read(void) {
    return anything;
}

void port_write(uint8_t byte) {
    anything = byte;
}

uint32_t port_bank_bytes(void) {
    return BANK_BYTES;
}

bool port_bank_erase(uint8_t bank) {
    return anything == bank;
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    return anything == (int)(bank + offset + size + (uintptr_t)data);
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    return port_bank_write(bank, offset, data, size);
}

bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    return frames_suit(channels, period_us);
}
