typedef struct {
    uint32_t faults;                          /* a bit for each channel that is named */
    int32_t amplitude;                        /* what `strength` is made of, after repair */
    uint8_t count[ERBF_CHANNELS];             /* decisions for or against naming it */
    uint8_t mark[ERBF_CHANNELS];              /* its level when it last looked wrong, in eighths of an octave */
    uint8_t cleared[(ERBF_CHANNELS + 7) / 8]; /* a bit for each that has been taken back before */
    uint8_t bad;                              /* how many are named */
    bool suspect;                             /* another looks wrong, and is not yet named */
} erbf_electrodes_t;
