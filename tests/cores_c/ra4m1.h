#define CHIP_BASE 0x40100000
#define CHIP_EEPROM 0
#define FLASH_TOTAL_SIZE 0x2000u
#define FLASH_BLOCK_SIZE 0x400u

/* Code runs on while the data flash is busy. */
struct DataFlashBlockDevice {
    static DataFlashBlockDevice &getInstance() {
        static DataFlashBlockDevice device;
        return device;
    }
    /* As in the core, the address never moves on. */
    int erase(uint32_t address, uint32_t size) {
        for (uint32_t done = 0; done < size; done += FLASH_BLOCK_SIZE) {
            chip_erase(chip_flash + address, FLASH_BLOCK_SIZE, 0);
            chip_pass(10000);
        }
        return address + size > FLASH_TOTAL_SIZE;
    }
    int program(const void *data, uint32_t address, uint32_t size) {
        chip_program(chip_flash + address, data, size, false);
        chip_pass(50 * size);
        return address + size > FLASH_TOTAL_SIZE;
    }
    int read(void *data, uint32_t address, uint32_t size) {
        memcpy(data, chip_flash + address, size);
        return address + size > FLASH_TOTAL_SIZE;
    }
};

enum { GPT_TIMER, AGT_TIMER, TIMER_MODE_PERIODIC };
struct timer_callback_args_t {};

/* The one timer that PWM leaves free counts 16 bits at 3 MHz. */
struct FspTimer {
    void (*callback)(timer_callback_args_t *);
    uint32_t period;
    bool interrupts = false, opened = false;
    static int8_t get_available_timer(uint8_t &type, bool) {
        type = AGT_TIMER;
        return 1;
    }
    bool begin(int, uint8_t, uint8_t, float hertz, float, void (*function)(timer_callback_args_t *)) {
        callback = function;
        period = (uint32_t)(1e6f / hertz + 0.5f);
        return 3 * period < 65535;
    }
    bool setup_overflow_irq(uint8_t) {
        return interrupts = true;
    }
    bool open() {
        return opened = interrupts;
    }
    bool start() {
        chip_start_timer([this] { callback(0); }, period, false);
        return opened;
    }
};
