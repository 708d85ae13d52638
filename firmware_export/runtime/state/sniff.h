typedef struct {
    int32_t sums[ERBF_CHANNELS];
    int16_t means[ERBF_FEATURES]; /* kept apart from the features, which still hold the last sniff */
    uint16_t frames;              /* in this part so far */
    uint8_t part;                 /* 0 is the baseline */
    bool spoiled;                 /* frames were lost, so it runs its time and gives no answer */
} erbf_front_t;
