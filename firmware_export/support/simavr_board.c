/* An Uno or a Mega on a pseudo-terminal, for Linux. It prints the terminal's name, resets when that is opened,
 * and answers "reset" and "usage" on standard input with one line each.
 *
 *     simavr_board CHIP HZ STATIC_RAM REPLAY_CHANNELS EEPROM_FILE FIRMWARE.hex [BOOTLOADER.hex]
 *
 * Flash is the file flash.bin, so that it survives a kill. replay.bin holds int32 readings, frame by frame.
 * The chip runs as fast as it can while it serves the host. It follows the wall clock when that matters: in
 * the bootloader and while the host is silent, since both time out, and while a recording plays. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_eeprom.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

/* Data addresses and bits, the same on both chips. */
enum { EECR = 0x3F, EEDR = 0x40, EEARL = 0x41, EEARH = 0x42, GPIOR1 = 0x4A, MCUSR = 0x54 };
enum { EEPE = 1 << 1, PORF = 1 << 0, EXTRF = 1 << 1 };
enum { PAINT = 0xC5, MILLIVOLTS_PER_COUNT = 5, EEPROM_WRITE_US = 3400 };

static avr_t *avr;
static int terminal, far_end, watcher;
static bool opened, uart_has_room, painted;
static uint8_t to_chip[256], to_host[4096];
static size_t to_chip_next, to_chip_count, to_host_count;
static uint8_t *eeprom;
static size_t eeprom_bytes, heap_start;
static const int32_t *replay;
static size_t replay_channels, replay_frames, next_frame, this_frame, next_byte;
static uint64_t slept_cycles, conversions, eeprom_ready_cycle, served_cycle;

static void require(bool succeeded, const char *what) {
    if (succeeded) {
        return;
    }
    perror(what);
    exit(1);
}

static void *map_file(const char *path, size_t *size) {
    int file = open(path, O_RDWR);
    require(file >= 0, path);
    *size = (size_t)lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(bytes != MAP_FAILED, path);
    close(file);
    return bytes;
}

static avr_irq_t *uart_line(int which) {
    return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}
static avr_irq_t *adc_line(int which) {
    return avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, which);
}

/* Flash and EEPROM */

/* Returns where the file starts. */
static uint32_t load_hex(const char *path, uint8_t *flash) {
    ihex_chunk_p chunks = NULL;
    int count = read_ihex_chunks(path, &chunks);
    require(count > 0, path);
    for (int i = 0; i < count; i++) {
        require(chunks[i].baseaddr + chunks[i].size <= avr->flashend + 1, path);
        memcpy(flash + chunks[i].baseaddr, chunks[i].data, chunks[i].size);
    }
    return chunks[0].baseaddr;
}

static void attach_flash(const char *firmware, const char *bootloader) {
    size_t size = avr->flashend + 1;
    load_hex(firmware, avr->flash);
    if (bootloader) {
        avr->reset_pc = load_hex(bootloader, avr->flash);
    }
    FILE *fresh = fopen("flash.bin", "wbx");
    if (fresh) {
        require(fwrite(avr->flash, 1, size, fresh) == size && !fclose(fresh), "flash.bin");
    }
    avr->flash = map_file("flash.bin", &size);
    avr->codeend = avr->flashend;
}

static void on_eeprom_write(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
    (void)address;
    (void)unused;
    if (!(value & EEPE)) {
        return;
    }
    eeprom[(chip->data[EEARH] << 8 | chip->data[EEARL]) % eeprom_bytes] = chip->data[EEDR];
    eeprom_ready_cycle = chip->cycle + chip->frequency / 1000000 * EEPROM_WRITE_US;
}

/* simavr writes a byte at once. A chip stays busy, and firmware must cope with that. */
static uint8_t on_eeprom_status(avr_t *chip, avr_io_addr_t address, void *unused) {
    (void)unused;
    return (chip->data[address] & ~EEPE) | (chip->cycle < eeprom_ready_cycle ? EEPE : 0);
}

static void attach_eeprom(const char *path) {
    eeprom = map_file(path, &eeprom_bytes);
    avr_eeprom_desc_t contents = {.ee = eeprom, .offset = 0, .size = (uint32_t)eeprom_bytes};
    avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &contents);
    avr_register_io_write(avr, EECR, on_eeprom_write, NULL);
    avr_register_io_read(avr, EECR, on_eeprom_status, NULL);
}

/* The ADC: a conversion of A0 begins the next frame. */

static void on_conversion(avr_irq_t *line, uint32_t value, void *unused) {
    (void)line;
    (void)unused;
    avr_adc_mux_t mux = {0};
    memcpy(&mux, &value, sizeof value);
    size_t channel = mux.src;
    conversions++;
    if (channel >= replay_channels) {
        return;
    }
    if (channel == 0) {
        this_frame = next_frame++ % replay_frames;
    }
    int32_t count = replay[this_frame * replay_channels + channel];
    avr_raise_irq(adc_line(ADC_IRQ_ADC0 + (int)channel), (uint32_t)count * MILLIVOLTS_PER_COUNT);
}

/* For replay.c, when the recording is not ADC counts. */
static uint8_t on_replay_read(avr_t *chip, avr_io_addr_t address, void *unused) {
    (void)chip;
    (void)address;
    (void)unused;
    return ((const uint8_t *)replay)[next_byte++ % (replay_frames * replay_channels * sizeof *replay)];
}

static void on_replay_rewind(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
    (void)chip;
    (void)address;
    (void)value;
    (void)unused;
    next_byte = 0;
}

static void attach_adc(void) {
    avr->vcc = avr->avcc = avr->aref = 1023 * MILLIVOLTS_PER_COUNT; /* so that every count is exact */
    if (replay_channels) {
        replay = map_file("replay.bin", &replay_frames);
        replay_frames /= sizeof *replay * replay_channels;
        avr_register_io_read(avr, GPIOR1, on_replay_read, NULL);
        avr_register_io_write(avr, GPIOR1, on_replay_rewind, NULL);
    }
    avr_irq_register_notify(adc_line(ADC_IRQ_OUT_TRIGGER), on_conversion, NULL);
}

/* The serial port */

static void feed_uart(void) {
    while (uart_has_room && to_chip_next < to_chip_count) {
        avr_raise_irq(uart_line(UART_IRQ_INPUT), to_chip[to_chip_next++]);
        /* A stream of requests is served at full speed. A lone heartbeat must not hurry the chip's sensor. */
        static uint64_t last_cycle;
        static unsigned in_a_row;
        in_a_row = avr->cycle - last_cycle < avr->frequency / 20 ? in_a_row + 1 : 0;
        last_cycle = avr->cycle;
        if (in_a_row > 32) {
            served_cycle = avr->cycle + avr->frequency / 20;
        }
    }
}

static void on_uart_room(avr_irq_t *line, uint32_t value, void *unused) {
    (void)line;
    (void)value;
    (void)unused;
    uart_has_room = true;
}

static void on_uart_full(avr_irq_t *line, uint32_t value, void *unused) {
    (void)line;
    (void)unused;
    uart_has_room = !value;
}

static void on_uart_byte(avr_irq_t *line, uint32_t value, void *unused) {
    (void)line;
    (void)unused;
    if (opened && to_host_count < sizeof to_host) {
        to_host[to_host_count++] = (uint8_t)value;
    }
}

static void attach_terminal(void) {
    terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    require(terminal >= 0 && !grantpt(terminal) && !unlockpt(terminal), "pseudo-terminal");
    far_end = open(ptsname(terminal), O_RDWR | O_NOCTTY); /* held, or the terminal would hang up */
    struct termios mode;
    require(!tcgetattr(far_end, &mode), "pseudo-terminal");
    cfmakeraw(&mode);
    tcsetattr(far_end, TCSANOW, &mode);
    watcher = inotify_init1(IN_NONBLOCK);
    require(inotify_add_watch(watcher, ptsname(terminal), IN_OPEN | IN_CLOSE) >= 0, "inotify");

    uint32_t no_echo_no_sleep = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo_no_sleep);
    avr_irq_register_notify(uart_line(UART_IRQ_OUTPUT), on_uart_byte, NULL);
    avr_irq_register_notify(uart_line(UART_IRQ_OUT_XON), on_uart_room, NULL);
    avr_irq_register_notify(uart_line(UART_IRQ_OUT_XOFF), on_uart_full, NULL);
}

/* Running */

static void reset(uint8_t cause) {
    avr_reset(avr);
    avr->data[MCUSR] = cause;
    to_chip_next = to_chip_count = to_host_count = next_frame = 0;
    uart_has_room = painted = false;
    tcflush(far_end, TCIFLUSH);
}

static void on_sleep(avr_t *chip, avr_cycle_count_t cycles) {
    (void)chip;
    slept_cycles += cycles + 1;
}

static size_t stack_high_water(void) {
    size_t address = heap_start;
    while (address <= avr->ramend && avr->data[address] == PAINT) {
        address++;
    }
    return avr->ramend + 1 - address;
}

static bool waits_for_host(void) {
    return avr->state == cpu_Sleeping && !avr->cycle_timers.timer && !avr_has_pending_interrupts(avr) &&
           to_chip_next == to_chip_count;
}

static void run_a_millisecond(void) {
    for (avr_cycle_count_t end = avr->cycle + avr->frequency / 1000; avr->cycle < end;) {
        if (!painted && avr->pc == 0) {
            memset(avr->data + heap_start, PAINT, avr->ramend + 1 - heap_start);
            painted = true;
        }
        feed_uart();
        int state = avr_run(avr);
        if (state == cpu_Crashed || state == cpu_Done) {
            fprintf(stderr, "The firmware crashed at 0x%x.\n", (unsigned)avr->pc);
            exit(1);
        }
        if (state == cpu_Sleeping && waits_for_host()) {
            return;
        }
    }
}

/* How far the chip is ahead of the wall clock, when that matters. */
static int milliseconds_ahead(void) {
    static double offset;
    static bool was_timed;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double lead = 1e3 * (double)avr->cycle / avr->frequency - (1e3 * (double)now.tv_sec + (double)now.tv_nsec / 1e6);
    bool in_bootloader = avr->reset_pc && avr->pc >= avr->reset_pc;
    bool timed = in_bootloader || replay || (avr->cycle > served_cycle && avr->cycle > eeprom_ready_cycle + 100000);
    if (!timed || !was_timed || lead - offset < -100) {
        offset = lead; /* A long stall is not made up for. */
    }
    was_timed = timed;
    return lead > offset ? (int)(lead - offset) : 0;
}

static void obey(void) {
    char line[32];
    if (read(STDIN_FILENO, line, sizeof line) <= 0) {
        exit(0);
    }
    if (line[0] == 'r') {
        reset(EXTRF);
    }
    printf("%" PRIu64 " %" PRIu64 " %zu %" PRIu64 "\n", avr->cycle - slept_cycles, avr->cycle, stack_high_water(),
           conversions);
}

static void notice_opening(void) {
    struct inotify_event event;
    while (read(watcher, &event, sizeof event) > 0) {
        if ((event.mask & IN_OPEN) && !opened) {
            reset(EXTRF);
        }
        opened = event.mask & IN_OPEN;
    }
}

static void exchange_bytes(short events) {
    ssize_t count;
    if ((events & POLLIN) && (count = read(terminal, to_chip, sizeof to_chip)) > 0) {
        to_chip_next = 0;
        to_chip_count = (size_t)count;
    }
    if ((events & POLLOUT) && (count = write(terminal, to_host, to_host_count)) > 0) {
        to_host_count -= (size_t)count;
        memmove(to_host, to_host + count, to_host_count);
    }
}

static void quiet(avr_t *chip, const int level, const char *format, va_list arguments) {
    (void)chip;
    (void)level;
    (void)format;
    (void)arguments;
}

int main(int count, char **arguments) {
    require(count >= 7, "arguments");
    setvbuf(stdout, NULL, _IOLBF, 0);
    avr_global_logger_set(quiet);
    avr = avr_make_mcu_by_name(arguments[1]);
    require(avr && !avr_init(avr), arguments[1]);
    avr->frequency = (uint32_t)atol(arguments[2]);
    avr->sleep = on_sleep;
    heap_start = avr->ioend + 1 + (size_t)atol(arguments[3]);
    require(heap_start <= avr->ramend, "RAM");
    replay_channels = (size_t)atol(arguments[4]);
    attach_eeprom(arguments[5]);
    attach_flash(arguments[6], arguments[7]);
    attach_adc();
    attach_terminal();
    reset(PORF);
    puts(ptsname(terminal));

    for (;;) {
        int wait = waits_for_host() ? -1 : milliseconds_ahead();
        short wanted = (short)((to_chip_next == to_chip_count ? POLLIN : 0) | (to_host_count ? POLLOUT : 0));
        struct pollfd files[] = {{watcher, POLLIN, 0}, {terminal, wanted, 0}, {STDIN_FILENO, POLLIN, 0}};
        poll(files, 3, wait);
        if (files[0].revents || (files[1].revents & POLLIN)) {
            notice_opening();
        }
        exchange_bytes(files[1].revents);
        if (files[2].revents) {
            obey();
        }
        if (wait <= 0 || files[1].revents) {
            run_a_millisecond();
        }
    }
}
