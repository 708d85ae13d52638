typedef struct {
    uint8_t unused; /* Rows share nothing, but C has no empty struct. */
} erbf_front_t;
