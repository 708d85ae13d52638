/* Where the two storage banks lie. BANK_BYTES and BANK_ADDRESS come from board.toml. */

static inline bool bank_holds(uint8_t bank, uint32_t offset, uint16_t size) {
    return bank < 2 && offset <= BANK_BYTES && size <= BANK_BYTES - offset;
}

static inline uint32_t bank_offset(uint8_t bank, uint32_t offset) {
    return (bank ? BANK_BYTES : 0) + offset;
}

uint32_t port_bank_bytes(void) {
    return BANK_BYTES;
}
