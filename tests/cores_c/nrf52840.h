#define CHIP_BASE 0xF8000
#define FLASHIAP_APP_ROM_END_ADDR 0x30000u

/* Mbed's own, which port.h must not clash with. */
extern "C" int port_read(void *port);

enum { osOK, osPriorityRealtime };

/* A thread is run from its top until it waits with no flag set. */
namespace rtos {
static bool flag;
struct waiting_t {};

struct Thread {
    void (*body)(void) = 0;
    explicit Thread(int) {}
    int start(void (*function)(void)) {
        body = function;
        return osOK;
    }
    void flags_set(uint32_t) {
        flag = true;
        chip_in_interrupt = false;
        try {
            body();
        } catch (waiting_t) {
        }
    }
};

namespace ThisThread {
static inline void flags_wait_any(uint32_t) {
    if (!flag) {
        throw waiting_t();
    }
    flag = false;
}
} // namespace ThisThread
} // namespace rtos

namespace mbed {
struct Ticker {
    void attach(void (*callback)(void), std::chrono::microseconds period) {
        chip_start_timer(callback, (uint32_t)period.count(), true);
    }
};

struct FlashIAP {
    bool ready = false;
    int init() {
        ready = true;
        return 0;
    }
    uint32_t get_flash_start() {
        return 0;
    }
    uint32_t get_flash_size() {
        return 0x100000;
    }
    uint32_t get_sector_size(uint32_t) {
        return 4096;
    }
    int erase(uintptr_t address, uint32_t size) {
        assert(ready && size % 4096 == 0);
        for (uint32_t at = 0; at < size; at += 4096) {
            chip_erase((uint8_t *)(address + at), 4096, 85000);
        }
        return 0;
    }
    int program(const void *data, uintptr_t address, uint32_t size) {
        assert(ready && address % 4 == 0 && size % 4 == 0);
        chip_program((uint8_t *)address, data, size, false);
        chip_pass(41 * size / 4, true);
        return 0;
    }
    int read(void *data, uintptr_t address, uint32_t size) {
        memcpy(data, (const void *)address, size);
        return 0;
    }
};
} // namespace mbed
