/* Received bytes, on their way from the UART's interrupt to port_read. Each side writes only its own
 * one-byte index, so neither needs a lock. */
#ifndef INBOX_BYTES
#define INBOX_BYTES 255
#endif

static volatile uint8_t inbox[INBOX_BYTES + 1];
static volatile uint8_t inbox_head, inbox_tail;

static inline uint8_t inbox_after(uint8_t index) {
    return index == INBOX_BYTES ? 0 : (uint8_t)(index + 1);
}
static inline bool inbox_empty(void) {
    return inbox_head == inbox_tail;
}
static inline bool inbox_full(void) {
    return inbox_after(inbox_head) == inbox_tail;
}

/* The caller checks that there is room. */
static inline void inbox_put(uint8_t byte) {
    inbox[inbox_head] = byte;
    inbox_head = inbox_after(inbox_head);
}

static inline int inbox_take(void) {
    if (inbox_empty()) {
        return -1;
    }
    uint8_t byte = inbox[inbox_tail];
    inbox_tail = inbox_after(inbox_tail);
    return byte;
}
