/* port.h, on an Arduino core. */
#include "link_protocol.h"
#include "sampling.h"
#include "storage.h"

#include "port.h" /* after the core's headers */

extern const bool SAMPLE_ON_TIMER;
erbf_sample_t readSample(uint8_t channel);

void port_init(void) {
    Serial.begin(115200);
}
int port_read(void) {
    return Serial.read();
}
void port_write(uint8_t byte) {
#if defined(__AVR__)
    Serial.write(byte);
#else /* Over USB each write is a transfer of its own, so bytes gather until a packet or a line ends. */
    static uint8_t gathered[LINK_REPLY_BYTES + 8];
    static size_t count;
    gathered[count++] = byte;
    if ((byte == 0 && count > 1) || (byte == '\n' && gathered[0] != 0) || count == sizeof gathered) {
        Serial.write(gathered, count);
        count = 0;
    }
#endif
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
    if (SAMPLE_ON_TIMER) {
        (void)erbf_start_sampling(readSample);
    }
    return true;
}

uint8_t port_sensor_read(int32_t *frame) {
    return erbf_next_frame(frame, readSample);
}
