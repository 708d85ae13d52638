/* Majority voting, which steadies a stream of decisions at the price of some delay. */

ERBF_PUBLIC int erbf_vote(erbf_votes_t *votes, const erbf_t *state, uint8_t size) {
    volatile uint8_t *nearest = votes->nearest; /* volatile: no call to memmove */
    int winner = 0, most = 0, unknown = 0;
    if (state->novelty == ERBF_NO_WINDOW) { /* It was no decision, so it gets no vote later either. */
        return ERBF_UNKNOWN;
    }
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
