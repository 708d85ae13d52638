/* port.h in RAM, for a board that a test or a fuzzer steps by hand. */
#include "fake_flash.h"
#include "link_protocol.h"
#include "port.h"

#define FAKE_QUEUE 4096u

static erbf_link_t board;
static fake_flash_t flash;
static bool has_storage, has_sensor;
static uint8_t received[1 << 16], sent[1 << 20];
static uint32_t received_count, received_next, sent_count;
static int32_t frames[FAKE_QUEUE][ERBF_CHANNELS];
static uint8_t frame_kinds[FAKE_QUEUE];
static uint32_t frames_in, frames_out;

void port_init(void) {}
void port_idle(void) {}
int port_read(void) {
    return received_next < received_count ? received[received_next++] : -1;
}

void port_write(uint8_t byte) {
    if (!flash.dead && sent_count < sizeof sent) {
        sent[sent_count++] = byte;
    }
}

uint32_t port_bank_bytes(void) {
    return has_storage ? FAKE_BANK_BYTES : 0;
}
bool port_bank_erase(uint8_t bank) {
    return fake_flash_erase(&flash, bank);
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    assert(has_storage);
    return fake_flash_write(&flash, bank, offset, data, size);
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    assert(has_storage);
    return fake_flash_read(&flash, bank, offset, data, size);
}

bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    return has_sensor && channels && period_us;
}

uint8_t port_sensor_read(int32_t *frame) {
    if (frames_out == frames_in) {
        return 0;
    }
    memcpy(frame, frames[frames_out % FAKE_QUEUE], sizeof frames[0]);
    return frame_kinds[frames_out++ % FAKE_QUEUE];
}

/* The test's side. */

void fake_boot(void) {
    fake_flash_power_on(&flash);
    received_count = received_next = frames_in = frames_out = 0;
    erbf_link_start(&board);
}

void fake_new(bool storage, bool sensor) {
    fake_flash_new(&flash, false, 0xFF);
    has_storage = storage;
    has_sensor = sensor;
    sent_count = 0;
    fake_boot();
}

/* Delivers bytes, and runs the board until it has nothing to do. If the power fails, it comes back. */
void fake_run(const uint8_t *bytes, uint32_t size) {
    assert(size <= sizeof received);
    memcpy(received, bytes, size);
    received_count = size;
    received_next = 0;
    while (received_next < received_count || frames_out != frames_in) {
        (void)erbf_link_poll(&board);
        if (flash.dead) {
            fake_boot();
        }
    }
}

/* Queues a frame of the sensor, for the next fake_run. */
void fake_sense(const int32_t *frame, bool after_gap) {
    if (!LINK_SENSES || !has_sensor || frames_in - frames_out == FAKE_QUEUE) {
        return;
    }
    memcpy(frames[frames_in % FAKE_QUEUE], frame, sizeof frames[0]);
    frame_kinds[frames_in++ % FAKE_QUEUE] = after_gap ? 2 : 1;
}

uint32_t fake_take_sent(const uint8_t **bytes) {
    const uint32_t count = sent_count;
    *bytes = sent;
    sent_count = 0;
    return count;
}

void fake_cut_power_after(int32_t bytes) {
    flash.budget = bytes;
}
void fake_wear_out(void) {
    flash.worn = true;
}
int32_t fake_bytes_changed(void) {
    return (int32_t)flash.changed;
}
uint32_t fake_bank_bytes(void) {
    return FAKE_BANK_BYTES;
}
uint8_t *fake_bank(uint8_t bank) {
    return flash.banks[bank];
}
