typedef struct {
    uint32_t faults;              /* a bit for each channel that is named */
    int32_t amplitude;            /* what `strength` is made of, after repair */
    uint8_t count[ERBF_CHANNELS]; /* decisions for or against naming it */
    uint8_t mark[ERBF_CHANNELS];  /* its level when it last looked wrong, in eighths of an octave */
    uint8_t watchful;             /* for how many more windows a fault is a relapse */
    uint8_t bad;                  /* how many are named */
    bool suspect;                 /* another looks wrong, and is not yet named */
} erbf_electrodes_t;
