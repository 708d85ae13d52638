/* Majority voting, which steadies a stream of decisions at the price of some delay. */

#define ERBF_MAX_VOTES 32

/* Start it as all zeros, and again for each new recording. */
typedef struct {
    uint8_t nearest[ERBF_MAX_VOTES]; /* newest first */
    uint32_t unknown;                /* a bit each, newest lowest */
    uint8_t count;
} erbf_votes_t;

/* Call it after each erbf_predict. Of the last `size` decisions it returns the most common class (the
 * latest, in a tie), or ERBF_UNKNOWN if more than half were unknown. */
static inline int erbf_vote(erbf_votes_t *votes, const erbf_t *state, uint8_t size) {
    volatile uint8_t *nearest = votes->nearest; /* volatile: no call to memmove */
    int winner = 0, most = 0, unknown = 0;
    if (votes->count < ERBF_MAX_VOTES) {
        votes->count++;
    }
    for (int i = votes->count - 1; i > 0; i--) {
        nearest[i] = nearest[i - 1];
    }
    nearest[0] = state->nearest;
    votes->unknown = votes->unknown << 1 | (state->novelty > ERBF_THRESHOLD);
    const int voters = size < 1 ? 1 : size < votes->count ? size : votes->count;
    for (int i = 0; i < voters; i++) {
        int same = 0;
        for (int j = i; j < voters; j++) {
            same += nearest[j] == nearest[i];
        }
        if (same > most) {
            most = same;
            winner = nearest[i];
        }
        unknown += (int)(votes->unknown >> i & 1);
    }
    return 2 * unknown > voters ? ERBF_UNKNOWN : winner;
}
