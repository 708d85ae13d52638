typedef struct {
    erbf_window_t window;
#if ERBF_BASELINE_FRAMES
    int32_t baseline[ERBF_CHANNELS]; /* a sum */
    int16_t last[ERBF_CHANNELS];
    uint16_t baseline_frames;
#endif
#ifdef ERBF_AIR_CALM
    int32_t peak;    /* the highest response of the exposure under way, or 0 in clean air */
    int32_t steady;  /* windows of it that did not rise */
    int32_t plateau; /* its response once it had been steady for a whole hold, or 0 */
    bool settled;    /* it has re-zeroed, so a heater has warmed up */
    bool dipped;     /* as in a dropout: the next exposure may be only the way back */
    bool frozen;     /* last, since a restart keeps it */
#endif
} erbf_front_t;
