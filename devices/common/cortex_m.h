/* The parts of a port that are the same on every Cortex-M. The port first defines UART_IRQ. */
#include "common/bare_metal.h"
#include "common/frames.h"
#include "common/inbox.h"

#define NVIC_ISER(irq) REGISTER(0xE000E100 + 4 * ((irq) / 32))
#define NVIC_ICER(irq) REGISTER(0xE000E180 + 4 * ((irq) / 32))
#define NVIC_IPR(irq) REGISTER(0xE000E400 + 4 * ((irq) / 4))
#define SCB_AIRCR REGISTER(0xE000ED0C)

/* Indices into `handlers`, which starts at exception 1. */
#define VECTOR_SYSTICK 14
#define VECTOR_IRQ(irq) (15 + (irq))
#define CORE_HANDLERS start, fault_interrupt, fault_interrupt

typedef struct {
    uint32_t *stack;
    void (*handlers[VECTOR_IRQ(48)])(void);
} vectors_t;

static inline void irq_enable(uint8_t irq) {
    NVIC_ISER(irq) = 1UL << irq % 32;
}
static inline void irq_disable(uint8_t irq) {
    NVIC_ICER(irq) = 1UL << irq % 32;
}

/* Call it before an erase of up to `us`, which halts the core and with it the timer's interrupt. */
static inline void before_halt(uint32_t us) {
    if (us > ERBF_PERIOD_US) {
        frames_miss();
    }
}

/* A board that restarts with its saved learning is of more use than one that hangs. */
static void fault_interrupt(void) {
    SCB_AIRCR = 0x05FA0004;
    for (;;) {
    }
}

/* The UART's handler masks itself when the inbox is full, which leaves the byte in the UART. */
int port_read(void) {
    int byte = inbox_take();
    if (byte >= 0) {
        irq_enable(UART_IRQ);
    }
    return byte;
}

/* A pending interrupt ends WFI even while masked, so none is missed between the test and the sleep. */
void port_idle(void) {
    __asm__ volatile("cpsid i" ::: "memory");
    if (inbox_empty() && frames_empty()) {
        __asm__ volatile("wfi");
    }
    __asm__ volatile("cpsie i" ::: "memory");
}
