#ifdef ERBF_LEAD_TICKS
typedef struct {
    int32_t sums[ERBF_LEAD_TICKS][ERBF_CHANNELS]; /* of the latest ticks, oldest first */
    int32_t air;                                  /* the response in the open sniff's baseline */
    uint16_t frames;                              /* in the newest tick so far */
    uint8_t high;                                 /* ticks for which the open sniff has stood high */
    uint8_t seen;                                 /* ticks since the start, as far as that matters */
    bool calm;
} erbf_watcher_t;
#endif

typedef struct {
    int32_t sums[ERBF_CHANNELS];
    int16_t means[ERBF_FEATURES]; /* kept apart from the features, which still hold the last sniff */
    uint16_t frames;              /* in this part so far */
    uint8_t part;                 /* 0 is the baseline */
    bool spoiled;                 /* frames were lost, or it has not stood high yet: it would give no answer */
#ifdef ERBF_LEAD_TICKS
    erbf_watcher_t watcher;
#endif
} erbf_front_t;
