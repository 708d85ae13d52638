/* How far the classes have drifted in this stream. */
typedef struct {
    int16_t point[ERBF_STRIDE] ERBF_ALIGNED;      /* the window's, as it would be without the drift */
    int16_t shift[ERBF_MAX_CLASSES][ERBF_STRIDE]; /* each class's own */
    int16_t common[ERBF_STRIDE];                  /* and that of all */
    int16_t total[ERBF_DIMS];                     /* the sum of the batch's residuals */
    uint8_t batch_label, summed, hold_label, held;
} erbf_adapter_t;
