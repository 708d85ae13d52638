/* port.h, on the portable Arduino API. */
#include "model.h"
#include "sampling.h"
#include "storage.h"

#include "port.h" /* after the core's headers */

erbf_sample_t readSample(uint8_t channel);

void port_init(void) {
    Serial.begin(115200);
}
int port_read(void) {
    return Serial.read();
}
void port_write(uint8_t byte) {
    Serial.write(byte);
}
void port_idle(void) {
    yield();
}

uint32_t port_bank_bytes(void) {
#if ERBF_LEARNS
    if (erbf_eeprom_ready()) {
        return ERBF_BANK_BYTES;
    }
#endif
    return 0;
}

bool port_bank_erase(uint8_t bank) {
    return erbf_eeprom_erase(0, bank);
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    return erbf_eeprom_write(0, bank, offset, data, size);
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    return erbf_eeprom_read(0, bank, offset, data, size);
}

bool port_sensor_start(uint8_t, uint32_t) {
    return true;
}

uint8_t port_sensor_read(int32_t *frame) {
    const uint8_t due = erbf_frame_due();
    for (uint16_t channel = 0; due && channel < ERBF_CHANNELS; channel++) {
        frame[channel] = readSample(channel);
    }
    return due;
}
