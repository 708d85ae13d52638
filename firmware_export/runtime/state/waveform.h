typedef struct {
    erbf_filter_t filter;
    int32_t last; /* the filter's last output */
#ifdef ERBF_SUM_LF
    int32_t last_two; /* the sum of its last two */
#endif
#ifdef ERBF_SUM_SSC
    int32_t last_step;
#endif
#if ERBF_HAS_CHANGE
    uint32_t last_total; /* the last window's sum of magnitudes plus 1, or 0 before there is one */
#endif
} erbf_lane_t;

typedef struct {
    erbf_window_t window;
    erbf_lane_t lanes[ERBF_LANES];
} erbf_front_t;
