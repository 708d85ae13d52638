/* From decisions to an action. Each decision adds evidence for its class: its margin over the next class, less a bar,
 * and less again for a gesture that is weaker than usual. An action starts when there is enough, lasts through a few
 * other decisions, and stops when rest has as much. */

#define ERBF_WEAKNESS 5         /* 1024ths of the cap for each step of speed below the usual */
#define ERBF_MARGIN_SHIFT 6     /* from a cost to a margin */
#define ERBF_USUAL_SPEED_BITS 7 /* A gesture at its usual level has half of full speed. */
#define ERBF_LEAST_GAIN ((ERBF_ACTION_ENOUGH + ERBF_ACTION_PERSIST - 1) / ERBF_ACTION_PERSIST)

/* The class that means no action, or -1. One that was taught under its name counts too. */
ERBF_SHARED int erbf_rest(const erbf_t *state) {
#if ERBF_LEARNS
    const uint8_t *name = state->memory.names;
    for (int label = 0; label < state->memory.classes; label++) {
        if (erbf_is_taught(&state->memory, label)) {
            for (int i = 0; name[i] == erbf_rom_u8(erbf_rest_name + i); i++) {
                if (!name[i]) {
                    return label;
                }
            }
            name = erbf_skip_names(name, false, 1);
        } else if ((int)state->memory.name_index[label] == erbf_opaque(ERBF_TRAINED_REST)) {
            return label;
        }
    }
    return -1;
#else
    (void)state;
    return ERBF_EXPORTED_REST;
#endif
}

/* 1 to 255, in proportion to the amplitude. The weights sum to less than 2^15, so a level fits 30 bits. */
ERBF_SHARED uint8_t erbf_unit_speed(const erbf_t *state, int unit) {
#if ERBF_CAN_LEARN
    int16_t residual[ERBF_STRIDE] ERBF_ALIGNED;
    erbf_subtract(residual, state->point, ERBF_LEARNED(state, centre)[unit], !ERBF_LEARNS);
    const int32_t level = erbf_dot(0, erbf_level_weights, true, residual, ERBF_STRIDE);
#else
    const int32_t usual = erbf_rom_i32(erbf_class_levels + erbf_unit_label(state, unit));
    const int32_t level = erbf_dot(-usual, erbf_level_weights, true, state->point, ERBF_STRIDE);
#endif
    const int32_t speed = erbf_exp2(level + ERBF_Q16(ERBF_USUAL_SPEED_BITS));
    return (uint8_t)(speed < 1 ? 1 : speed > 255 ? 255 : speed);
}

/* Counts the decision that `unit` has just won, by `lead` over any other class. If `wary`, it counts for half. */
static inline void erbf_act(erbf_t *state, int unit, uint32_t lead, bool trusted, bool wary, bool barred) {
    erbf_action_t *action = &state->action;
    const uint8_t label = erbf_unit_label(state, unit);
    const bool counts = trusted && !barred;
    if (label != state->nearest || !counts) {
        action->evidence = 0;
        action->wins = 0;
    }
    const bool is_rest = label == erbf_rest(state);
    const uint8_t speed = counts && !is_rest ? erbf_unit_speed(state, unit) : 255;
    if (counts) {
        const uint32_t margin = lead >> ERBF_MARGIN_SHIFT;
        const int32_t weakness = speed >> ERBF_USUAL_SPEED_BITS ? 0 : (1 << ERBF_USUAL_SPEED_BITS) - speed;
        const int32_t toll = ERBF_ACTION_BAR + (weakness * ERBF_ACTION_CAP * ERBF_WEAKNESS >> 10);
        const int32_t gain = (int32_t)(margin < ERBF_ACTION_CAP ? margin : ERBF_ACTION_CAP) - toll;
        /* However weak or close, a gesture that keeps clearing the bar must get through. */
        const int32_t granted = gain >> wary > ERBF_LEAST_GAIN ? gain >> wary : ERBF_LEAST_GAIN;
        const int32_t sum = action->evidence + (margin > ERBF_ACTION_BAR ? granted : gain);
        action->evidence = (int16_t)(sum < 0 ? 0 : sum > ERBF_ACTION_ENOUGH ? ERBF_ACTION_ENOUGH : sum);
        action->wins += action->wins < ERBF_ACTION_PERSIST;
    }
    action->unseen += action->unseen <= ERBF_ACTION_RELEASE;
    const bool sure = action->evidence == ERBF_ACTION_ENOUGH;
    const bool goes_on = label + 1 == action->gesture && counts && (action->speed || sure);
    /* Letting go of one gesture looks like another, which must therefore persist if it comes soon after. */
    const bool clear = !action->gesture || action->unseen > ERBF_ACTION_RELEASE || action->wins == ERBF_ACTION_PERSIST;
    if (goes_on || (sure && !is_rest && clear)) {
        action->gesture = (uint8_t)(label + 1);
        action->unseen = 0;
        action->speed = speed;
    } else if (barred || (sure && is_rest) || action->unseen > ERBF_ACTION_HOLD) {
        action->speed = 0;
    }
}
