/* All of the follower that a restart clears. */
typedef struct {
    uint32_t waiting;              /* a bit for each pattern that has yet to bid */
    uint32_t seen, best_seen;      /* a bit for each class that fits better under the turn being tried, and the best */
    int32_t score, best_score;     /* of those turns */
    int32_t fit_sum, weight_sum;   /* over the gestures' patterns, under the present turn */
    uint8_t weight[ERBF_PATTERNS]; /* 0 if a pattern is not in use */
    uint8_t neuron[ERBF_PATTERNS]; /* that it is matched to, counted from 1 */
    uint8_t turn, best_turn;
    uint8_t phase, at, tried; /* where the cycle stands: which pattern, and how many turns on */
    uint8_t held;             /* windows in the hold under way */
    uint8_t last;             /* the pattern of the last gesture */
    bool changed;
    bool wary, doubt; /* the patterns fit poorly; and they fit another turn far better */
    bool displaced;   /* it is turned, or fits too poorly to be left to adapting */
} erbf_cycle_t;

typedef struct {
    erbf_cycle_t cycle;
    int16_t anchor[ERBF_STRIDE] ERBF_ALIGNED; /* the hold's first point */
    int16_t point[ERBF_STRIDE];               /* the last window's, as the classifier is to see it */
    int16_t points[ERBF_PATTERNS][ERBF_STRIDE];
    int16_t features[ERBF_PATTERNS][ERBF_FEATURES];
    int16_t hold[ERBF_FEATURES]; /* a sum, less its last ERBF_HOLD_SHIFT bits */
    int16_t price[ERBF_SLOTS];
    uint8_t holder[ERBF_SLOTS]; /* a pattern, counted from 1 */
    uint8_t counted[ERBF_PATTERNS], fit[ERBF_PATTERNS];
} erbf_follower_t;
