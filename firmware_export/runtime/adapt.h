/* Adapting to a stream with no labels. Each window is moved back by the shift of the class that it is nearest to, and
 * draws that class a little toward itself. What was learned is only ever read. */

#define ERBF_ROUNDED(value, shift) (((value) + (1 << ((shift) - 1))) >> (shift))

/* Takes up a whole batch. Drift that one class shows is in part the drift of all. */
static inline void erbf_move_shifts(erbf_adapter_t *adapter) {
    int16_t *own = adapter->shift[adapter->batch_label], *common = adapter->common;
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int32_t pull =
            adapter->total[i] - ((int32_t)own[i] + common[i]) * (ERBF_ADAPT_BATCH / ERBF_ADAPT_PULL_BACK);
        own[i] = (int16_t)erbf_clamp(own[i] + ERBF_ROUNDED(pull, ERBF_ADAPT_OWN_SHIFT), ERBF_POINT_BITS);
        common[i] = (int16_t)erbf_clamp(common[i] + ERBF_ROUNDED(pull, ERBF_ADAPT_COMMON_SHIFT), ERBF_POINT_BITS);
    }
}

/* Sets the point that the classifier sees. Only a sound window moves anything. */
ERBF_SHARED void erbf_adapt(erbf_t *state, const int16_t *point, bool sound) {
    erbf_adapter_t *adapter = &state->adapter;
    int32_t least = ERBF_FAR;
    int nearest = 0;
    erbf_subtract(adapter->point, point, adapter->common, false);
    for (int unit = 0, units = erbf_unit_count(state); unit < units; unit++) {
        int16_t moved[ERBF_STRIDE] ERBF_ALIGNED;
        erbf_subtract(moved, adapter->point, adapter->shift[erbf_unit_label(state, unit)], false);
        const int32_t distance = erbf_distance(moved, ERBF_LEARNED(state, centre)[unit], !ERBF_LEARNS);
        if (distance < least) {
            least = distance;
            nearest = unit;
        }
    }
    const uint8_t label = erbf_unit_label(state, nearest);
    erbf_subtract(adapter->point, adapter->point, adapter->shift[label], false);
    if (!sound || least > ERBF_ADAPT_REACH) {
        return;
    }
    const int16_t *centre = ERBF_LEARNED(state, centre)[nearest];
    const bool goes_on = label == adapter->batch_label && adapter->summed;
    ERBF_UNROLL_BY(16)
    for (int i = 0; i < ERBF_DIMS; i++) {
        const int residual = adapter->point[i] - erbf_get_i16(centre + i, !ERBF_LEARNS);
        adapter->total[i] = (int16_t)((goes_on ? adapter->total[i] : 0) + residual);
    }
    adapter->batch_label = label;
    adapter->summed = (uint8_t)(((goes_on ? adapter->summed : 0) + 1) % ERBF_ADAPT_BATCH);
    if (adapter->summed) {
        return;
    }
    adapter->held = label == adapter->hold_label ? adapter->held : 0;
    adapter->hold_label = label;
    if (adapter->held < ERBF_ADAPT_HOLD) {
        adapter->held += ERBF_ADAPT_BATCH;
        erbf_move_shifts(adapter);
    }
}
