/* What a classifier that cannot learn keeps. Its erbf_head_prepare works out all of it. */

typedef struct {
    int32_t cost[ERBF_UNITS];
    int32_t novelty;
} erbf_head_t;
