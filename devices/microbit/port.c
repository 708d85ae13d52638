/* BBC micro:bit V1, after the nRF51 Series Reference Manual. Serial goes to the USB interface chip. */
#include "port.h"

#define UART_IRQ 2
#define TIMER_IRQ 8
#include "common/banks.h"
#include "common/cortex_m.h"

#define CLOCK_HFCLKSTART REGISTER(0x40000000)
#define CLOCK_HFCLKSTARTED REGISTER(0x40000100)
#define UART_STARTRX REGISTER(0x40002000)
#define UART_STARTTX REGISTER(0x40002008)
#define UART_RXDRDY REGISTER(0x40002108)
#define UART_TXDRDY REGISTER(0x4000211C)
#define UART_INTENSET REGISTER(0x40002304)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_PSELTXD REGISTER(0x4000250C)
#define UART_PSELRXD REGISTER(0x40002514)
#define UART_RXD REGISTER(0x40002518)
#define UART_TXD REGISTER(0x4000251C)
#define UART_BAUDRATE REGISTER(0x40002524)
#define TIMER_START REGISTER(0x40008000)
#define TIMER_STOP REGISTER(0x40008004)
#define TIMER_CLEAR REGISTER(0x4000800C)
#define TIMER_COMPARE0 REGISTER(0x40008140)
#define TIMER_SHORTS REGISTER(0x40008200)
#define TIMER_INTENSET REGISTER(0x40008304)
#define TIMER_BITMODE REGISTER(0x40008508)
#define TIMER_PRESCALER REGISTER(0x40008510)
#define TIMER_CC0 REGISTER(0x40008540)
#define NVMC_READY REGISTER(0x4001E400)
#define NVMC_CONFIG REGISTER(0x4001E504)
#define NVMC_ERASEPAGE REGISTER(0x4001E508)
#define GPIO_OUTSET REGISTER(0x50000508)
#define GPIO_PIN_CNF(pin) REGISTER(0x50000700 + 4 * (pin))

#define TX_PIN 24
#define RX_PIN 25
#define PAGE_BYTES 1024
#define ERASE_US 23000UL /* the longest for a page */
enum { NVMC_READ, NVMC_WRITE, NVMC_ERASE };

void port_init(void) {
    CLOCK_HFCLKSTART = 1; /* The RC oscillator is too inexact for a UART. */
    while (!CLOCK_HFCLKSTARTED) {
    }
    GPIO_OUTSET = 1UL << TX_PIN;
    GPIO_PIN_CNF(TX_PIN) = 3;      /* output */
    GPIO_PIN_CNF(RX_PIN) = 3 << 2; /* input, pulled up */
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    UART_BAUDRATE = 0x01D7E000; /* 115,200 */
    UART_ENABLE = 4;
    UART_INTENSET = 1 << 2; /* RXDRDY */
    UART_STARTTX = 1;
    UART_STARTRX = 1;
    irq_enable(UART_IRQ);
    /* QEMU sees that the UART now listens only when something wakes it, as a timer does. */
    TIMER_START = 1;
    TIMER_STOP = 1;
}

static void uart_interrupt(void) {
    if (inbox_full()) {
        irq_disable(UART_IRQ);
    } else if (UART_RXDRDY) {
        UART_RXDRDY = 0; /* First, since reading RXD raises the event again if more bytes wait. */
        inbox_put((uint8_t)UART_RXD);
    }
}

void port_write(uint8_t byte) {
    UART_TXDRDY = 0;
    UART_TXD = byte;
    while (!UART_TXDRDY) {
    }
}

static void flash_wait(void) {
    while (!NVMC_READY) {
    }
}

static void flash_mode(uint32_t mode) {
    NVMC_CONFIG = mode;
    flash_wait();
}

/* Erasing is slow, so blank pages are left alone. */
static bool page_is_blank(uint32_t address) {
    for (uint32_t i = 0; i < PAGE_BYTES; i += 4) {
        if (REGISTER(address + i) != 0xFFFFFFFF) {
            return false;
        }
    }
    return true;
}

bool port_bank_erase(uint8_t bank) {
    if (!bank_holds(bank, 0, 0)) {
        return false;
    }
    flash_mode(NVMC_ERASE);
    for (uint32_t offset = 0; offset < BANK_BYTES; offset += PAGE_BYTES) {
        uint32_t page = BANK_ADDRESS + bank_offset(bank, offset);
        if (page_is_blank(page)) {
            continue;
        }
        before_halt(ERASE_US);
        NVMC_ERASEPAGE = page;
        flash_wait();
    }
    flash_mode(NVMC_READ);
    return true;
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    uint32_t address = BANK_ADDRESS + bank_offset(bank, offset);
    bool written = true;
    flash_mode(NVMC_WRITE);
    for (uint32_t i = 0; i < size && written; i += 4) {
        uint32_t word = word_at(data, i);
        REGISTER(address + i) = word;
        flash_wait();
        written = REGISTER(address + i) == word; /* The controller reports no errors. */
    }
    flash_mode(NVMC_READ);
    return written;
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    memcpy(data, (const void *)(uintptr_t)(BANK_ADDRESS + bank_offset(bank, offset)), size);
    return true;
}

static void timer_interrupt(void) {
    if (!TIMER_COMPARE0) {
        return;
    }
    TIMER_COMPARE0 = 0;
    frames_sample();
}

bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    if (!frames_suit(channels, period_us)) {
        return false;
    }
    TIMER_BITMODE = 3;   /* 32 bits, which only TIMER0 has */
    TIMER_PRESCALER = 4; /* 1 MHz */
    TIMER_CLEAR = 1;
    TIMER_CC0 = period_us;
    TIMER_SHORTS = 1;             /* Start again from zero on a match. */
    TIMER_INTENSET = 1UL << 16;   /* COMPARE[0] */
    NVIC_IPR(TIMER_IRQ) = 0xC0UL; /* The UART may interrupt a slow sensor. */
    irq_enable(TIMER_IRQ);
    TIMER_START = 1;
    return true;
}

__attribute__((section(".boot"), used)) static const vectors_t vectors = {
    stack_top,
    {CORE_HANDLERS, [VECTOR_IRQ(UART_IRQ)] = uart_interrupt, [VECTOR_IRQ(TIMER_IRQ)] = timer_interrupt},
};
