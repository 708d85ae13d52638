typedef struct {
    erbf_window_t window;
#if ERBF_BASELINE_FRAMES
    int32_t baseline[ERBF_CHANNELS]; /* a sum */
    int16_t last[ERBF_CHANNELS];
    uint16_t baseline_frames;
#endif
} erbf_front_t;
