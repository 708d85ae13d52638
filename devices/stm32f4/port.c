/* STM32F405 and F407, after reference manual RM0090. Serial is USART1: TX on PA9, RX on PA10. */
#include "port.h"

#define UART_IRQ 37
#include "common/banks.h"
#include "common/cortex_m.h"

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB2ENR REGISTER(0x40023844)
#define FLASH_ACR REGISTER(0x40023C00)
#define FLASH_KEYR REGISTER(0x40023C04)
#define FLASH_SR REGISTER(0x40023C0C)
#define FLASH_CR REGISTER(0x40023C10)
#define FLASH_OPTCR REGISTER(0x40023C14)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_PUPDR REGISTER(0x4002000C)
#define GPIOA_AFRH REGISTER(0x40020024)
#define USART_SR REGISTER(0x40011000)
#define USART_DR REGISTER(0x40011004)
#define USART_BRR REGISTER(0x40011008)
#define USART_CR1 REGISTER(0x4001100C)
#define SYSTICK_CSR REGISTER(0xE000E010)
#define SYSTICK_RVR REGISTER(0xE000E014)
#define SYSTICK_CVR REGISTER(0xE000E018)
#define SCB_SHPR3 REGISTER(0xE000ED20)

#define RCC_PLLON (1UL << 24)
#define RCC_PLLRDY (1UL << 25)
#define FLASH_DCEN (1UL << 10)
#define FLASH_DCRST (1UL << 12)
#define FLASH_PG (1UL << 0)
#define FLASH_SER (1UL << 1)
#define FLASH_PSIZE_32 (2UL << 8)
#define FLASH_STRT (1UL << 16)
#define FLASH_LOCK (1UL << 31)
#define FLASH_BSY (1UL << 16)
#define FLASH_ERRORS 0xF2UL
#define USART_ORE (1UL << 3)
#define USART_RXNE (1UL << 5)
#define USART_TXE (1UL << 7)

#define CORE_MHZ 168UL
#define ERASE_US 500000UL /* the longest for a sector of 16 KB */

/* QEMU has neither the clock controller nor the flash controller, and their registers read as zero. On a chip
 * the option bytes are not zero. QEMU's core runs at 168 MHz as it is, and RAM stands in for the banks. */
static bool emulated(void) {
    return FLASH_OPTCR == 0;
}

/* The internal 16 MHz oscillator suits a board with any crystal: 16 / 8 * 168 / 2 = 168 MHz. */
static void start_clock(void) {
    FLASH_ACR = 5 | 7UL << 8; /* five wait states; prefetch and both caches */
    while ((FLASH_ACR & 7) != 5) {
    }
    RCC_PLLCFGR = (RCC_PLLCFGR & 0xF0BC8000) | 8 | 168UL << 6 | 7UL << 24;
    RCC_CR |= RCC_PLLON;
    while (!(RCC_CR & RCC_PLLRDY)) {
    }
    RCC_CFGR = 5UL << 10 | 4UL << 13; /* APB1 at 42 MHz, APB2 at 84 MHz */
    RCC_CFGR |= 2;
    while ((RCC_CFGR >> 2 & 3) != 2) {
    }
}

void port_init(void) {
    if (!emulated()) {
        start_clock();
    }
    RCC_AHB1ENR |= 1UL << 0; /* GPIOA */
    RCC_APB2ENR |= 1UL << 4; /* USART1 */
    (void)RCC_APB2ENR;       /* A clock takes two bus cycles to start. */
    GPIOA_AFRH |= 7UL << 4 | 7UL << 8;
    GPIOA_PUPDR |= 1UL << 20; /* An unconnected RX stays quiet. */
    GPIOA_MODER |= 2UL << 18 | 2UL << 20;
    USART_BRR = (CORE_MHZ * 1000000 / 2 + 115200 / 2) / 115200;
    USART_CR1 = 1UL << 13 | 1UL << 5 | 1UL << 3 | 1UL << 2; /* UE, RXNEIE, TE, RE */
    irq_enable(UART_IRQ);
}

static void uart_interrupt(void) {
    if (inbox_full()) {
        irq_disable(UART_IRQ);
    } else if (USART_SR & (USART_RXNE | USART_ORE)) {
        inbox_put((uint8_t)USART_DR);
    }
}

void port_write(uint8_t byte) {
    while (!(USART_SR & USART_TXE)) {
    }
    USART_DR = byte;
}

static uintptr_t bank_address(uint8_t bank, uint32_t offset) {
    return (emulated() ? (uintptr_t)stack_top : BANK_ADDRESS) + bank_offset(bank, offset);
}

static void flash_begin(uint32_t operation) {
    if (FLASH_CR & FLASH_LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xCDEF89AB;
    }
    FLASH_SR = FLASH_ERRORS;
    FLASH_CR = FLASH_PSIZE_32 | operation;
}

static void flash_wait(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_SR & FLASH_BSY) {
    }
}

/* The data cache may still hold what was there before, and it can be reset only while it is off. */
static bool flash_end(void) {
    FLASH_CR = FLASH_LOCK;
    FLASH_ACR &= ~FLASH_DCEN;
    FLASH_ACR |= FLASH_DCRST;
    FLASH_ACR &= ~FLASH_DCRST;
    FLASH_ACR |= FLASH_DCEN;
    return !(FLASH_SR & FLASH_ERRORS);
}

bool port_bank_erase(uint8_t bank) {
    if (!bank_holds(bank, 0, 0)) {
        return false;
    }
    if (emulated()) {
        memset((void *)bank_address(bank, 0), 0xFF, BANK_BYTES);
    }
    flash_begin(FLASH_SER | (1UL + bank) << 3);
    before_halt(ERASE_US);
    FLASH_CR |= FLASH_STRT;
    flash_wait();
    return flash_end();
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    uintptr_t address = bank_address(bank, offset);
    flash_begin(FLASH_PG);
    for (uint32_t i = 0; i < size; i += 4) {
        REGISTER(address + i) = word_at(data, i);
        flash_wait();
    }
    return flash_end();
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    memcpy(data, (const void *)bank_address(bank, offset), size);
    return true;
}

/* SysTick counts 24 bits, just under 0.1 s, so a longer period takes several ticks. */
static volatile uint32_t ticks_per_frame, ticks_left;

static void timer_interrupt(void) {
    if (--ticks_left) {
        return;
    }
    ticks_left = ticks_per_frame;
    frames_sample();
}

bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    if (!frames_suit(channels, period_us)) {
        return false;
    }
    uint32_t ticks = period_us / 90000 + 1;
    ticks_left = ticks_per_frame = ticks;
    SCB_SHPR3 = 0xC0UL << 24; /* The UART may interrupt a slow sensor. */
    SYSTICK_RVR = period_us / ticks * CORE_MHZ + period_us % ticks * CORE_MHZ / ticks - 1;
    SYSTICK_CVR = 0;
    SYSTICK_CSR = 7; /* on, with its interrupt, from the core's clock */
    return true;
}

__attribute__((section(".boot"), used)) static const vectors_t vectors = {
    stack_top,
    {CORE_HANDLERS, [VECTOR_SYSTICK] = timer_interrupt, [VECTOR_IRQ(UART_IRQ)] = uart_interrupt},
};
