typedef struct {
    erbf_filter_t filter;
    int32_t last; /* the filter's last output */
#if defined(ERBF_SUM_LF) || defined(ERBF_SUM_HF) || defined(ERBF_SUM_SSC) || ERBF_HAS_SPATIAL
#define ERBF_LOOKS_TWO_BACK
    int32_t second_last;
#endif
#if ERBF_HAS_CHANGE
    uint32_t last_total; /* the last window's sum of magnitudes plus 1, or 0 before there is one */
#endif
} erbf_lane_t;

typedef struct {
    erbf_window_t window;
    erbf_lane_t lanes[ERBF_LANES];
#if ERBF_COMB
    uint16_t phase;                     /* of the next sample */
    int16_t hum[ERBF_LANES][ERBF_COMB]; /* the running average of each phase */
#endif
} erbf_front_t;
