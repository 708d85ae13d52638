/* Firmware that exposes port.h over serial, with no model: a capital letter is a command, the rest is echoed. */
#include "port.h"

static void send(const void *data, uint8_t size) {
    for (uint8_t i = 0; i < size; i++) {
        port_write(((const uint8_t *)data)[i]);
    }
}

static uint8_t next(void) {
    int byte;
    while ((byte = port_read()) < 0) {
        port_idle();
    }
    return (uint8_t)byte;
}

/* A deep stack that only a pointer leads to. */
static void __attribute__((noinline)) deep(void) {
    volatile uint8_t bytes[300];
    for (int i = 0; i < 300; i++) {
        bytes[i] = 1;
    }
    port_write(bytes[299]);
}

static void (*volatile callback)(void) = deep;

static void send_frames(uint8_t count) {
    int32_t frame[3];
    while (count) {
        uint8_t kind = port_sensor_read(frame);
        if (kind) {
            port_write(kind);
            send(frame, sizeof frame);
            count--;
        } else {
            port_idle();
        }
    }
}

int main(void) {
    port_init();
    for (;;) {
        uint8_t command = next(), word[4];
        uint32_t last = port_bank_bytes() - 4;
        if (command == 'W') {
            uint8_t bank = next();
            for (int i = 0; i < 4; i++) {
                word[i] = next();
            }
            port_write(port_bank_erase(bank) && port_bank_write(bank, last, word, 4));
        } else if (command == 'R') {
            if (port_bank_read(next(), last, word, 4)) {
                send(word, 4);
            }
        } else if (command == 'O') {
            port_write(port_bank_write(0, last + 4, "over", 4) || port_bank_read(2, 0, word, 4));
        } else if (command == 'S') {
            port_write(port_sensor_start(3, 5000));
        } else if (command == 'F') {
            send_frames(next());
        } else if (command == 'D') {
            callback();
        } else {
            port_write(command);
        }
    }
}
