/* The STM32F4 family, after reference manuals RM0090 (F405, F407), RM0368 (F401), RM0383 (F411) and RM0390 (F446),
 * which agree on every register used here. board.toml gives the chip, its clock and the serial pins. */
#include "port.h"

#include "model.h"

/* The ADC is a sensor like any other, unless the user has one. */
#if !OWN_SENSOR && ERBF_CHANNELS <= ADC_CHANNELS
#define USES_ADC 1
#undef OWN_SENSOR
#define OWN_SENSOR 1
#else
#define USES_ADC 0
#endif

#define UART_IRQ (36 + USART)
#include "common/banks.h"
#include "common/cortex_m.h"

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define RCC_APB2ENR REGISTER(0x40023844)
#define FLASH_ACR REGISTER(0x40023C00)
#define FLASH_KEYR REGISTER(0x40023C04)
#define FLASH_SR REGISTER(0x40023C0C)
#define FLASH_CR REGISTER(0x40023C10)
#define FLASH_OPTCR REGISTER(0x40023C14)
#define PWR_CR REGISTER(0x40007000)
#define GPIO_MODER(port) REGISTER(0x40020000 + 0x400 * (port))
#define GPIO_PUPDR(port) REGISTER(0x4002000C + 0x400 * (port))
#define GPIO_AFR(port, pin) REGISTER(0x40020020 + 0x400 * (port) + (pin) / 8 * 4)
#define USART_BASE (USART == 1 ? 0x40011000 : USART == 2 ? 0x40004400 : 0x40004800)
#define USART_SR REGISTER(USART_BASE)
#define USART_DR REGISTER(USART_BASE + 0x04)
#define USART_BRR REGISTER(USART_BASE + 0x08)
#define USART_CR1 REGISTER(USART_BASE + 0x0C)
#define ADC_SR REGISTER(0x40012000)
#define ADC_CR2 REGISTER(0x40012008)
#define ADC_SMPR1 REGISTER(0x4001200C)
#define ADC_SMPR2 REGISTER(0x40012010)
#define ADC_SQR3 REGISTER(0x40012034)
#define ADC_DR REGISTER(0x4001204C)
#define ADC_CCR REGISTER(0x40012304)
#define DBGMCU_IDCODE REGISTER(0xE0042000)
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
#define ADC_EOC (1UL << 1)
#define ADC_ADON (1UL << 0)
#define ADC_SWSTART (1UL << 30)
#define GPIO_ALTERNATE 2UL
#define GPIO_ANALOG 3UL

#define HSI_MHZ 16UL
/* The chips that run at 168 MHz need their buses slowed twice as much as the others do. */
#define FAST_CHIP (CORE_MHZ > 100)
#define APB2_MHZ (FAST_CHIP ? CORE_MHZ / 2 : CORE_MHZ)
#define APB1_MHZ (APB2_MHZ / 2)
#define WAIT_STATES ((CORE_MHZ - 1) / 30)
#define ERASE_US 500000UL /* the longest for a sector of 16 KB */

/* QEMU has neither the clock controller nor the flash controller, and their registers read as zero. On a chip
 * the option bytes are not zero. QEMU's core runs at 168 MHz as it is, and RAM stands in for the banks. */
static bool emulated(void) {
    return FLASH_OPTCR == 0;
}

static bool is_our_chip(void) {
    static const uint16_t ids[] = {CHIP_IDS};
    for (unsigned i = 0; i < sizeof ids / sizeof ids[0]; i++) {
        if ((DBGMCU_IDCODE & 0xFFF) == ids[i]) {
            return true;
        }
    }
    return false;
}

/* The internal oscillator suits a board with any crystal. The PLL divides it to 2 MHz, multiplies that by N, and
 * divides by P for the core and by Q for the 48 MHz of USB. */
static void start_clock(void) {
    const uint32_t p = FAST_CHIP ? 2 : 4, n = CORE_MHZ * p / 2, q = 2 * n / 48;
    if (TOP_VOLTAGE) { /* An F411 starts at a voltage that allows only 84 MHz. */
        RCC_APB1ENR |= 1UL << 28;
        (void)RCC_APB1ENR;
        PWR_CR |= 3UL << 14;
    }
    FLASH_ACR = WAIT_STATES | 7UL << 8; /* and prefetch, and both caches */
    while ((FLASH_ACR & 7) != WAIT_STATES) {
    }
    RCC_PLLCFGR = (RCC_PLLCFGR & 0xF0BC8000) | HSI_MHZ / 2 | n << 6 | (p / 2 - 1) << 16 | q << 24;
    RCC_CR |= RCC_PLLON;
    while (!(RCC_CR & RCC_PLLRDY)) {
    }
    RCC_CFGR = FAST_CHIP ? 5UL << 10 | 4UL << 13 : 4UL << 10;
    RCC_CFGR |= 2;
    while ((RCC_CFGR >> 2 & 3) != 2) {
    }
}

static void set_pin(uint32_t port, uint32_t pin, uint32_t mode) {
    RCC_AHB1ENR |= 1UL << port;
    (void)RCC_AHB1ENR; /* A clock takes two bus cycles to start. */
    if (mode == GPIO_ALTERNATE) {
        GPIO_AFR(port, pin) = (GPIO_AFR(port, pin) & ~(15UL << pin % 8 * 4)) | 7UL << pin % 8 * 4; /* a USART's */
    }
    GPIO_MODER(port) = (GPIO_MODER(port) & ~(3UL << 2 * pin)) | mode << 2 * pin;
}

static void start_uart(uint32_t bus_mhz) {
    if (USART == 1) {
        RCC_APB2ENR |= 1UL << 4;
    } else {
        RCC_APB1ENR |= 1UL << (15 + USART);
    }
    set_pin(USART_PORT, USART_TX, GPIO_ALTERNATE);
    set_pin(USART_PORT, USART_TX + 1, GPIO_ALTERNATE);
    GPIO_PUPDR(USART_PORT) |= 1UL << 2 * (USART_TX + 1); /* An unconnected RX stays quiet. */
    USART_BRR = (bus_mhz * 1000000 + 115200 / 2) / 115200;
    USART_CR1 = 1UL << 13 | 1UL << 5 | 1UL << 3 | 1UL << 2; /* UE, RXNEIE, TE, RE */
}

/* Another chip might not survive this clock, so it stays on its oscillator and says why, a few times a second. */
static void refuse_chip(void) {
    start_uart(HSI_MHZ);
    for (;;) {
        for (const char *letter = "edge-rbf> wrong chip\r\n"; *letter; letter++) {
            port_write((uint8_t)*letter);
        }
        for (volatile uint32_t i = 0; i < 500000; i++) {
        }
    }
}

void port_init(void) {
    if (!emulated()) {
        if (!is_our_chip()) {
            refuse_chip();
        }
        start_clock();
    }
    start_uart(USART == 1 ? APB2_MHZ : APB1_MHZ);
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

#if USES_ADC
/* The ADC's inputs behind a Nucleo's A0 to A5, and then its other free ones. */
static const uint8_t adc_inputs[] = {0, 1, 4, 8, 11, 10, 12, 13, 14, 15, 6, 7, 9};

static void start_adc(void) {
    for (int i = 0; i < ERBF_CHANNELS; i++) { /* Inputs 0 to 7 are PA0 to PA7, then come PB0, PB1, and PC0 to PC5. */
        const uint32_t input = adc_inputs[i], port = input < 8 ? 0 : input < 10 ? 1 : 2;
        set_pin(port, input - (port == 0 ? 0 : port == 1 ? 8 : 10), GPIO_ANALOG);
    }
    RCC_APB2ENR |= 1UL << 8;
    (void)RCC_APB2ENR;
    ADC_CCR = 1UL << 16; /* a quarter of APB2: at most 24 MHz */
    ADC_SMPR1 = 0333333; /* In octal, a digit an input: 56 cycles to settle. */
    ADC_SMPR2 = 03333333333;
    ADC_CR2 = ADC_ADON; /* It needs 3 us, and the first frame is due later than that. */
}

void sensor_read(int32_t *frame, uint8_t channels, uint32_t index) {
    (void)index;
    for (uint8_t i = 0; i < channels; i++) {
        ADC_SQR3 = adc_inputs[i];
        ADC_CR2 = ADC_ADON | ADC_SWSTART;
        while (!(ADC_SR & ADC_EOC)) {
        }
        frame[i] = (int32_t)(ADC_DR & 0xFFF);
    }
}
#endif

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
#if USES_ADC
    start_adc();
#endif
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
