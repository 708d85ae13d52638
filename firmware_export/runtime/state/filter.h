#define ERBF_LANES (ERBF_CHANNELS * (ERBF_BANDS ? ERBF_BANDS : 1))

/* Two integrators in a loop, in Q13. Unlike a direct-form biquad, it stays quiet when it is narrow. */
typedef struct {
    int32_t band, low;
} erbf_resonator_t;

typedef struct {
    int32_t level; /* the input's slow average, with ERBF_LEVEL_BITS of fraction */
#if ERBF_NOTCH_TUNE
    erbf_resonator_t notch;
#endif
#if ERBF_BANDS
    erbf_resonator_t band;
#endif
} erbf_filter_t;
