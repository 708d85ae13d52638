/* Frames from an interrupt or another thread. The pusher owns state->front, the main loop owns the rest, and they meet
 * only in state->exchange. Neither waits for the other or masks interrupts.
 *
 * Features cross in three slots. One is the newest window, one is held by the main loop, and so the pusher always
 * has a third to write. Every flag is a byte that is only loaded or stored, which even an 8-bit core does in one step. */

#ifdef ERBF_INTERRUPTS
#if !defined(ERBF_FENCE) && defined(__GCC_ATOMIC_CHAR_LOCK_FREE) && __GCC_ATOMIC_CHAR_LOCK_FREE == 2
ERBF_INLINE uint8_t erbf_flag(const uint8_t *flag) {
    return __atomic_load_n(flag, __ATOMIC_SEQ_CST);
}

ERBF_INLINE void erbf_set_flag(uint8_t *flag, uint8_t value) {
    __atomic_store_n(flag, value, __ATOMIC_SEQ_CST);
}
#else /* On small cores, those could become calls to a library that is not there. */
#if !defined(ERBF_FENCE) && defined(__GNUC__)
#define ERBF_FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#elif !defined(ERBF_FENCE)
#error "Define ERBF_FENCE() as this compiler's memory barrier, such as __DMB()."
#endif

ERBF_INLINE uint8_t erbf_flag(const uint8_t *flag) {
    const uint8_t value = *(const volatile uint8_t *)flag;
    ERBF_FENCE();
    return value;
}

ERBF_INLINE void erbf_set_flag(uint8_t *flag, uint8_t value) {
    ERBF_FENCE();
    *(volatile uint8_t *)flag = value;
    ERBF_FENCE();
}
#endif

/* Either side may ask for these. The next push does them, before it takes its frames. */
ERBF_PUBLIC void erbf_restart(erbf_t *state) {
    erbf_set_flag(&state->exchange.restart, true);
    erbf_set_flag(&state->exchange.afresh, true);
}

ERBF_PUBLIC void erbf_skip_gap(erbf_t *state) {
    erbf_set_flag(ERBF_GAP_RESTARTS ? &state->exchange.restart : &state->exchange.gap, true);
}

ERBF_PUBLIC bool erbf_idle(const erbf_t *state) {
#ifdef ERBF_SEGMENTS
    const erbf_exchange_t *exchange = &state->exchange;
    if (erbf_flag(&exchange->restart) || !erbf_flag(&exchange->idle)) {
        return false;
    }
    const uint8_t newest = erbf_flag(&exchange->newest); /* A restart would hide a sniff that has not been taken. */
    return !newest || newest == erbf_flag(&exchange->taken);
#else
    (void)state;
    return false;
#endif
}

/* Does what was asked for, and returns a slot that the main loop will not read. */
ERBF_INLINE uint8_t erbf_begin_push(erbf_t *state) {
    erbf_exchange_t *exchange = &state->exchange;
    if (erbf_flag(&exchange->restart)) { /* The request hides the old window until that is withdrawn. */
        erbf_set_flag(&exchange->newest, 0);
        erbf_set_flag(&exchange->idle, false);
        erbf_set_flag(&exchange->restart, false);
        erbf_front_restart(&state->front);
    }
    if (!ERBF_GAP_RESTARTS && erbf_flag(&exchange->gap)) {
        erbf_set_flag(&exchange->gap, false);
        erbf_front_gap(&state->front);
    }
    const uint8_t newest = erbf_flag(&exchange->newest), held = erbf_flag(&exchange->held);
    uint8_t slot = 1;
    while (slot == newest || slot == held) {
        slot++;
    }
    return slot;
}

ERBF_INLINE bool erbf_push_across(erbf_t *state, const erbf_sample_t *frames, uint16_t count) {
    const uint8_t slot = erbf_begin_push(state);
    const bool complete = erbf_front_push(&state->front, frames, count, state->exchange.slots[slot - 1]);
    if (complete) {
        erbf_set_flag(&state->exchange.newest, erbf_front_void(&state->front) ? 0 : slot);
    }
    if (erbf_front_idle(&state->front)) {
        erbf_set_flag(&state->exchange.idle, true);
    }
    return complete;
}

ERBF_PUBLIC_SHARED bool erbf_push_block(erbf_t *state, const erbf_sample_t *frames, uint16_t count) {
    return erbf_push_across(state, frames, count);
}

ERBF_PUBLIC_SHARED bool erbf_push(erbf_t *state, const erbf_sample_t *frame) {
    return erbf_push_across(state, frame, 1);
}

static inline uint8_t erbf_newest_slot(const erbf_exchange_t *exchange) {
    return erbf_flag(&exchange->restart) ? 0 : erbf_flag(&exchange->newest);
}

/* The held slot is never written, so if it is also the newest, nothing has come since. */
ERBF_PUBLIC bool erbf_waiting(const erbf_t *state) {
    const uint8_t slot = erbf_newest_slot(&state->exchange);
    return slot && slot != erbf_flag(&state->exchange.held);
}

/* True if state->features and state->point hold a window, which is then the newest. */
ERBF_SHARED bool erbf_take_window(erbf_t *state) {
    erbf_exchange_t *exchange = &state->exchange;
    uint8_t held = erbf_flag(&exchange->held);
    bool fresh = false;
    if (erbf_flag(&exchange->afresh)) {
        erbf_set_flag(&exchange->afresh, false);
        erbf_stream_restart(state);
    }
    /* A slot is safe only if it is still the newest once it is held. A second round needs a whole new window. */
    for (uint8_t slot = erbf_newest_slot(exchange); slot != held; slot = erbf_newest_slot(exchange)) {
        erbf_set_flag(&exchange->held, slot);
        held = slot;
        fresh = true;
    }
    if (held && fresh) {
        erbf_copy(state->features, exchange->slots[held - 1], sizeof exchange->slots[0]);
        erbf_project(state);
    }
#ifdef ERBF_SEGMENTS
    erbf_set_flag(&exchange->taken, held);
#endif
    state->has_window = held != 0;
    return state->has_window;
}
#endif
