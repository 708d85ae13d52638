/* Electrodes in a ring. A turn numbers the ways to put the band on: first each quarter of an electrode round the arm,
 * then the same again with the band the other way up. A kind of feature with a span of s takes its lane i from the
 * channels i - s to i, so a turn only moves each kind along its lanes. */

#define ERBF_QUARTERS 4
#define ERBF_UPRIGHT_TURNS (ERBF_QUARTERS * ERBF_CHANNELS)
#define ERBF_TURNS (2 * ERBF_UPRIGHT_TURNS)

static inline int erbf_round_ring(int lane) {
    return lane < 0 ? lane + ERBF_CHANNELS : lane >= ERBF_CHANNELS ? lane - ERBF_CHANNELS : lane;
}

/* The lane of the band as worn that is the model's `lane`, for the whole electrodes of a turn. */
static inline int erbf_source_lane(int turn, int span, int lane) {
    const int moved = erbf_round_ring((int)((unsigned)turn % ERBF_UPRIGHT_TURNS / ERBF_QUARTERS) + lane);
    return turn < ERBF_UPRIGHT_TURNS ? moved : erbf_round_ring(span - 1 - moved);
}

/* From a bit for each channel of the band as worn, a bit for each of the model's. */
static inline uint32_t erbf_turn_channels(uint32_t worn, int turn) {
    const int whole = turn % ERBF_UPRIGHT_TURNS / ERBF_QUARTERS;
    uint32_t channels = 0;
    for (int lane = 0; worn; worn >>= 1) {
        if (worn & 1) {
            channels |=
                (uint32_t)1 << erbf_round_ring((turn < ERBF_UPRIGHT_TURNS ? lane : ERBF_CHANNELS - 1 - lane) - whole);
        }
        lane++;
    }
    return channels;
}

/* The closest turn by whole electrodes. */
static inline int erbf_nearest_whole(int turn) {
    const int side = turn < ERBF_UPRIGHT_TURNS ? 0 : ERBF_UPRIGHT_TURNS;
    return side + ERBF_QUARTERS * erbf_round_ring((turn - side + ERBF_QUARTERS / 2) / ERBF_QUARTERS);
}

/* The features as they would be with the band back where it was trained. */
ERBF_SHARED void erbf_turn_features(const int16_t *worn, int turn, int16_t *features) {
    const int32_t part = (int32_t)((unsigned)turn % ERBF_QUARTERS), half = erbf_opaque(ERBF_QUARTERS / 2);
    const unsigned step = turn < ERBF_UPRIGHT_TURNS ? 1u : ERBF_CHANNELS - 1u;
    features[ERBF_FEATURE_STRIDE - 1] = 0;
    for (int kind = 0; kind < ERBF_FEATURES / ERBF_CHANNELS; kind++) {
        unsigned lane = (unsigned)erbf_source_lane(turn, erbf_rom_u8(erbf_spans + kind), 0);
        int32_t before = worn[lane];
        ERBF_UNROLL_BY(8)
        for (int i = 0; i < ERBF_CHANNELS; i++) {
            lane += step;
            if (ERBF_CHANNELS & (ERBF_CHANNELS - 1)) { /* A remainder is slow, unless it is by a power of two. */
                lane -= lane < ERBF_CHANNELS ? 0 : ERBF_CHANNELS;
            } else {
                lane %= ERBF_CHANNELS;
            }
            const int32_t after = worn[lane];
            features[i] = (int16_t)(before + (((after - before) * part + half) >> 2));
            before = after;
        }
        worn += ERBF_CHANNELS;
        features += ERBF_CHANNELS;
    }
}

ERBF_SHARED void erbf_project_turned(const int16_t *worn, int turn, int16_t *point) {
    int16_t features[ERBF_FEATURE_STRIDE] ERBF_ALIGNED;
    erbf_turn_features(worn, turn, features);
    point[ERBF_STRIDE - 1] = 0;
    erbf_project_features(features, point);
}
