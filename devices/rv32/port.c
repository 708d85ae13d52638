/* QEMU's RISC-V `virt` machine: a 16550 UART, a PLIC and a CLINT. RAM outside the image serves as storage. */
#include "port.h"

#include "common/banks.h"
#include "common/bare_metal.h"
#include "common/frames.h"
#include "common/inbox.h"

#define UART(index) (*(volatile uint8_t *)(uintptr_t)(0x10000000 + (index)))
#define UART_DATA UART(0)
#define UART_IER UART(1)
#define UART_FCR UART(2)
#define UART_LCR UART(3)
#define UART_LSR UART(5)
#define UART_IRQ 10
#define PLIC_PRIORITY REGISTER(0x0C000000 + 4 * UART_IRQ)
#define PLIC_ENABLE REGISTER(0x0C002000)
#define PLIC_THRESHOLD REGISTER(0x0C200000)
#define PLIC_CLAIM REGISTER(0x0C200004)
#define MTIMECMP(half) REGISTER(0x02004000 + 4 * (half))
#define MTIME(half) REGISTER(0x0200BFF8 + 4 * (half))
#define MTIME_MHZ 10

#define MSTATUS_MIE (1UL << 3)
#define MIE_TIMER (1UL << 7)
#define MIE_EXTERNAL (1UL << 11)

/* Compilers disagree on whether plain RV32I has the CSR instructions, so they are named here. */
#define CSR(instruction) ".option push\n.option arch, +zicsr\n" instruction "\n.option pop"
#define CSR_SET(name, bits) __asm__ volatile(CSR("csrs " name ", %0")::"r"(bits) : "memory")
#define CSR_CLEAR(name, bits) __asm__ volatile(CSR("csrc " name ", %0")::"r"(bits) : "memory")

__attribute__((section(".boot"), naked)) void boot(void) {
    __asm__("la sp, stack_top\ntail start");
}

static volatile uint64_t frame_due, frame_ticks;

static void schedule_frame(void) {
    frame_due += frame_ticks;
    MTIMECMP(1) = UINT32_MAX;
    MTIMECMP(0) = (uint32_t)frame_due;
    MTIMECMP(1) = (uint32_t)(frame_due >> 32);
}

static uint64_t now(void) {
    uint32_t high, low;
    do {
        high = MTIME(1);
        low = MTIME(0);
    } while (high != MTIME(1));
    return (uint64_t)high << 32 | low;
}

__attribute__((interrupt("machine"), aligned(4))) static void machine_interrupt(void) {
    uint32_t cause = 0;
    __asm__ volatile(CSR("csrr %0, mcause") : "=r"(cause));
    if (cause == 0x80000007) {
        frame_due = now(); /* A host that stalls must not be made up for with a burst. */
        schedule_frame();
        frames_sample();
        return;
    }
    uint32_t claim = PLIC_CLAIM;
    while (!inbox_full() && (UART_LSR & 1)) {
        inbox_put(UART_DATA);
    }
    if (inbox_full()) {
        CSR_CLEAR("mie", MIE_EXTERNAL); /* until port_read makes room */
    }
    PLIC_CLAIM = claim;
}

void port_init(void) {
    UART_LCR = 0x80;
    UART_DATA = 2; /* 3,686,400 Hz / 16 / 2 = 115,200 baud */
    UART_IER = 0;
    UART_LCR = 3;    /* 8N1 */
    UART_FCR = 0xC1; /* Use the FIFOs, and empty them. */
    (void)UART_DATA; /* If a byte came before that, QEMU takes no more until one is read. */
    UART_IER = 1;
    PLIC_PRIORITY = 1;
    PLIC_ENABLE = 1UL << UART_IRQ;
    PLIC_THRESHOLD = 0;
    __asm__ volatile(CSR("csrw mtvec, %0")::"r"(machine_interrupt));
    CSR_SET("mie", MIE_EXTERNAL);
    CSR_SET("mstatus", MSTATUS_MIE);
}

int port_read(void) {
    int byte = inbox_take();
    if (byte < 0) {
        CSR_SET("mie", MIE_EXTERNAL);
    }
    return byte;
}

void port_write(uint8_t byte) {
    while (!(UART_LSR & 0x20)) {
    }
    UART_DATA = byte;
}

void port_idle(void) {
    CSR_CLEAR("mstatus", MSTATUS_MIE);
    CSR_SET("mie", MIE_EXTERNAL);
    if (inbox_empty() && frames_empty()) {
        __asm__ volatile("wfi");
    }
    CSR_SET("mstatus", MSTATUS_MIE);
}

static void *bank_address(uint8_t bank, uint32_t offset) {
    return (void *)(uintptr_t)(BANK_ADDRESS + bank_offset(bank, offset));
}

bool port_bank_erase(uint8_t bank) {
    if (!bank_holds(bank, 0, 0)) {
        return false;
    }
    memset(bank_address(bank, 0), 0xFF, BANK_BYTES);
    return true;
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    memcpy(bank_address(bank, offset), data, size);
    return true;
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    memcpy(data, bank_address(bank, offset), size);
    return true;
}

bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    if (!frames_suit(channels, period_us)) {
        return false;
    }
    frame_ticks = (uint64_t)period_us * MTIME_MHZ;
    frame_due = now();
    schedule_frame();
    CSR_SET("mie", MIE_TIMER);
    return true;
}
