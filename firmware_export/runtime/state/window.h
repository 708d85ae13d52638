#define ERBF_OPEN_WINDOWS ((ERBF_WINDOW + ERBF_HOP - 1L) / ERBF_HOP)

typedef struct {
    uint16_t to_open, to_close; /* frames until the next window does so */
    uint8_t newest, oldest;
    bool started; /* false until the first frame has been taken */
    uint32_t sums[ERBF_SUMS];
    uint32_t noted[ERBF_OPEN_WINDOWS][ERBF_SUMS];
} erbf_window_t;
