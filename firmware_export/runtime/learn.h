/* The learning rule: neurons are made, moved and merged, one sample at a time. Distances here are squared
 * Euclidean ones, so that what is learned never depends on a cache. */

#if ERBF_LEARNS
#define ERBF_MAX_COUNT 1024  /* past this, a centre follows recent samples */
#define ERBF_MAX_WEIGHT 4096 /* and past this, so does a covariance */
#define ERBF_MAX_TRACE 0x40000000UL
#define ERBF_SETTLED 8              /* samples that make a neuron more than a guess */
#define ERBF_UNDEFENDED 4           /* up to this many samples, a centre is their plain mean */
#define ERBF_COVER 8                /* a neuron covers this many typical squared distances */
#define ERBF_STUCK 64               /* and a sample this many times nearer than is typical is from a stuck sensor */
#define ERBF_MAX_TYPICAL 0x2000000L /* keeps what a neuron covers below 2^29 */
#define ERBF_HEART 2                /* a neuron's everyday samples lie within this many typical squared distances */

ERBF_SHARED int32_t erbf_point_distance(const int16_t *point, const int16_t *other) {
    return erbf_distance(point, other, false);
}

/* The nearest neuron of this class (or of any other, if `same` is false), or -1. `least` gets its distance. */
ERBF_SHARED int erbf_nearest_neuron(const erbf_t *state, int label, bool same, int32_t *least) {
    int nearest = -1;
    *least = ERBF_FAR + 1;
    for (int n = 0; n < state->memory.neurons; n++) {
        if ((state->memory.label[n] == label) != same) {
            continue;
        }
        const int32_t distance = erbf_point_distance(state->point, state->memory.centre[n]);
        if (distance < *least) {
            *least = distance;
            nearest = n;
        }
    }
    return nearest;
}

/* Puts neuron `source` in place `target`, or empties that place if `source` is -1. */
ERBF_SHARED void erbf_place_neuron(erbf_memory_t *memory, int target, int source) {
    const bool copy = source >= 0;
    for (int i = 0; i < ERBF_DIMS; i++) {
        memory->centre[target][i] = copy ? memory->centre[source][i] : 0;
        memory->fraction[target][i] = copy ? memory->fraction[source][i] : 0;
    }
    memory->count[target] = copy ? memory->count[source] : 0;
    memory->label[target] = copy ? memory->label[source] : 0;
#if ERBF_OWN_PRIOR
    memory->weight[1 + target] = copy ? memory->weight[1 + source] : 0;
    if (copy) {
        erbf_copy(memory->scatter[1 + target], memory->scatter[1 + source], sizeof memory->scatter[0]);
    } else {
        erbf_clear(memory->scatter[1 + target], sizeof memory->scatter[0]);
    }
#endif
}

static inline void erbf_remove_neuron(erbf_memory_t *memory, int neuron) {
    erbf_place_neuron(memory, neuron, --memory->neurons);
    erbf_place_neuron(memory, memory->neurons, -1);
}

ERBF_SHARED void erbf_remove_neurons(erbf_memory_t *memory, int label) {
    for (int n = memory->neurons - 1; n >= 0; n--) {
        if (memory->label[n] == label) {
            erbf_remove_neuron(memory, n);
        }
    }
}

/* Multiplies a scatter by weight / (its own weight), which must be at most 1. */
ERBF_SHARED void erbf_fade(erbf_memory_t *memory, int covariance, uint16_t weight) {
    const int16_t share = (int16_t)(weight * ERBF_ONE_Q14 / erbf_weight(memory, covariance));
    for (int at = 0; at < ERBF_TRIANGLE; at++) {
        memory->scatter[covariance][at] = erbf_scale(memory->scatter[covariance][at], share) * 4;
    }
    memory->weight[covariance] = weight;
}

/* Adds residual * residual' * share (Q14) to a scatter. The residual's squared length is below 2^29 and
 * the trace at most 2^30 beforehand, so every sum fits. */
ERBF_SHARED void erbf_scatter(erbf_memory_t *memory, int covariance, const int16_t *residual, int32_t share) {
    int32_t *entry = memory->scatter[covariance];
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int16_t part = (int16_t)((residual[i] * share + ERBF_HALF_Q14) >> 14);
        for (int j = 0; j <= i; j++) {
            *entry++ += (int32_t)part * residual[j];
        }
    }
    memory->weight[covariance]++;
    while (memory->weight[covariance] >= ERBF_MAX_WEIGHT || erbf_trace(memory->scatter[covariance]) > ERBF_MAX_TRACE) {
        erbf_fade(memory, covariance, memory->weight[covariance] / 2);
    }
}

/* Moves a neuron toward `point`, which is worth `count` samples and lies `distance` away. Leaves in `residual`
 * the way there, shortened to `reach`, so that one wild sample can do little harm. */
ERBF_SHARED void erbf_move(erbf_memory_t *memory, int neuron, const int16_t *point, uint16_t count, int32_t distance,
                           int32_t reach, int16_t *residual) {
    const int32_t total = (int32_t)memory->count[neuron] + count;
    const int32_t share = (count * 65536L + total / 2) / total; /* Q16, so at most 2^16 */
    int32_t shorten = ERBF_ONE_Q14;
    if (distance > reach) {
        shorten = erbf_exp2(ERBF_Q16(14) + ((erbf_log2((uint32_t)reach) - erbf_log2((uint32_t)distance)) >> 1));
    }
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t whole = erbf_clamp(point[i] - memory->centre[neuron][i], ERBF_POINT_BITS);
        residual[i] = (int16_t)((whole * shorten + ERBF_HALF_Q14) >> 14);
        /* A mean of the first few samples is not yet worth defending. */
        const int32_t step = ((total <= ERBF_UNDEFENDED ? whole : residual[i]) * share + 128) >> 8;
        const int32_t fine = memory->centre[neuron][i] * 256L + memory->fraction[neuron][i] + step;
        memory->centre[neuron][i] = (int16_t)erbf_clamp((fine + 128) >> 8, ERBF_POINT_BITS);
        memory->fraction[neuron][i] = (int8_t)(((fine + 128) & 255) - 128);
    }
    memory->count[neuron] = (uint16_t)(total < ERBF_MAX_COUNT ? total : ERBF_MAX_COUNT);
}

/* Frees a slot if none is free, by merging the closest two neurons of one class if they are within
 * `allowed`. A neuron of one sample goes first, since it is most likely an outlier. */
ERBF_SHARED bool erbf_make_room(erbf_memory_t *memory, int32_t allowed, int32_t reach, int16_t *scratch) {
    int heavy = -1, light = -1;
    if (memory->neurons < ERBF_SLOTS) {
        return true;
    }
    allowed++;
    for (int a = 0; a < ERBF_SLOTS; a++) {
        for (int b = a + 1; b < ERBF_SLOTS; b++) {
            if (memory->label[a] != memory->label[b]) {
                continue;
            }
            const int small = memory->count[b] <= memory->count[a] ? b : a;
            const int32_t distance =
                memory->count[small] == 1 ? 0 : erbf_point_distance(memory->centre[a], memory->centre[b]);
            if (distance < allowed) {
                allowed = distance;
                light = small;
                heavy = a + b - small;
            }
        }
    }
    if (light < 0) {
        return false;
    }
    const int32_t distance = erbf_point_distance(memory->centre[heavy], memory->centre[light]);
    if (distance <= reach) {
        erbf_move(memory, heavy, memory->centre[light], memory->count[light], distance, reach, scratch);
    }
    erbf_remove_neuron(memory, light);
    return true;
}

static inline int32_t erbf_class_samples(const erbf_memory_t *memory, int label) {
    int32_t samples = 0;
    for (int n = 0; n < memory->neurons; n++) {
        if (memory->label[n] == label) {
            samples += memory->count[n];
        }
    }
    return samples;
}

/* True if the point is an everyday sample of another class, as the start of a gesture is of rest. */
static inline bool erbf_belongs_elsewhere(const erbf_t *state, int label, int32_t within) {
    int32_t distance;
    const int other = erbf_nearest_neuron(state, label, false, &distance);
    return other >= 0 && distance < within && state->memory.count[other] >= ERBF_SETTLED;
}

/* The squared distance of a sample from its centre. */
static inline int32_t erbf_typical_distance(const erbf_memory_t *memory) {
    const int32_t variance = erbf_mean_variance(memory), widest = ERBF_MAX_TYPICAL / ERBF_DIMS;
    return (variance < widest ? variance : widest) * ERBF_DIMS + ERBF_RIDGE_SUM;
}

/* Learns the current point as a sample of `label`. If it is `shaping`, it adds to the shared covariance too. */
static inline void erbf_learn_point(erbf_t *state, int label, bool shaping) {
    erbf_memory_t *memory = &state->memory;
    int16_t *residual = state->head.white; /* free until the next prediction */
    uint8_t *misses = state->lesson.misses + label;
    const int32_t typical = erbf_typical_distance(memory);
    const int32_t reach = ERBF_COVER * typical;
    int32_t distance;
    const int neuron = erbf_nearest_neuron(state, label, true, &distance);
    bool covered = distance <= reach;

    if (neuron >= 0 && erbf_class_samples(memory, label) < ERBF_YOUNG) {
        covered = true;
    } else if (neuron >= 0) {
        /* Another class's sample earns no neuron, and may not drag a light one over there either. */
        const bool light = memory->count[neuron] < ERBF_YOUNG;
        if ((light || !covered) &&
            erbf_belongs_elsewhere(state, label, distance < ERBF_HEART * typical ? distance : ERBF_HEART * typical)) {
            if (light) {
                return;
            }
            covered = true;
        }
    }

    /* A new class gets a second neuron as soon as there is a second sample and a free slot. */
    if (neuron < 0 || (erbf_is_new(memory, label) && erbf_class_samples(memory, label) == memory->count[neuron] &&
                       memory->neurons < ERBF_SLOTS)) {
        erbf_make_room(memory, ERBF_FAR, reach, residual); /* There are at least as many slots as classes. */
    } else if (covered) {
        *misses = 0;
        erbf_move(memory, neuron, state->point, 1, distance, reach, residual);
        if (distance < typical / ERBF_STUCK || distance == ERBF_FAR) {
            return; /* A stuck or wild sensor says nothing about covariance. */
        }
        const int32_t share = ERBF_ONE_Q14 - ERBF_ONE_Q14 / (int32_t)memory->count[neuron];
        if (shaping) {
            erbf_scatter(memory, 0, residual, share);
        }
        if (ERBF_OWN_PRIOR) {
            erbf_scatter(memory, (1 + neuron) % ERBF_COVARIANCES, residual, share);
        }
        return;
    } else if (++*misses < ERBF_PATIENCE) {
        return;
    } else if (!erbf_make_room(memory, reach, reach, residual)) {
        if (*misses < 2 * ERBF_PATIENCE + 3) {
            return;
        }
        erbf_remove_neuron(memory, neuron); /* The class has moved for good, and there is no room for both. */
    }
    const int born = memory->neurons++;
    erbf_copy(memory->centre[born], state->point, sizeof state->point);
    memory->count[born] = 1;
    memory->label[born] = (uint8_t)label;
    *misses = 0;
}
#endif
