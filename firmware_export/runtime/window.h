/* Sliding windows without samples. Sums run on for ever, modulo 2^32; each window notes them when it
 * opens and subtracts that when it closes. The trainer makes sure that one window's sum fits.
 * The last ERBF_PEAKS entries are maxima, which are folded into every open window instead. */

/* For a window that has been cleared. */
static inline void erbf_window_start(erbf_window_t *window) {
    window->to_open = ERBF_HOP;
    window->to_close = ERBF_WINDOW;
}

/* How many frames can be added before a window opens or closes. */
static inline uint16_t erbf_window_room(const erbf_window_t *window) {
    return window->to_open < window->to_close ? window->to_open : window->to_close;
}

/* Counts frames whose terms have been added. True if the oldest window is now complete. */
static inline bool erbf_window_count(erbf_window_t *window, uint16_t frames) {
    window->started = true;
    window->to_open -= frames;
    window->to_close -= frames;
    return window->to_close == 0;
}

/* One sum, or maximum, over the oldest window. */
static inline uint32_t erbf_window_total(const erbf_window_t *window, int index) {
    const uint32_t now = window->sums[index], noted = window->noted[window->oldest][index];
#if ERBF_PEAKS
    if (index >= ERBF_SUMS - ERBF_PEAKS) {
        return now > noted ? now : noted;
    }
#endif
    return now - noted;
}

/* Closes and opens windows as they fall due. Call it after the totals have been read. */
static inline void erbf_window_turn(erbf_window_t *window) {
    if (window->to_close == 0) {
        window->to_close = ERBF_HOP;
        if (++window->oldest == ERBF_OPEN_WINDOWS) {
            window->oldest = 0;
        }
    }
    if (window->to_open != 0) {
        return;
    }
    window->to_open = ERBF_HOP;
    if (++window->newest == ERBF_OPEN_WINDOWS) {
        window->newest = 0;
    }
    volatile uint32_t *noted = window->noted[window->newest]; /* volatile: no call to memcpy */
    ERBF_UNROLL_BY(8)
    for (int i = 0; i < ERBF_SUMS - ERBF_PEAKS; i++) {
        noted[i] = window->sums[i];
    }
#if ERBF_PEAKS
    for (int i = ERBF_SUMS - ERBF_PEAKS; i < ERBF_SUMS; i++) {
        for (int open = 0; open < ERBF_OPEN_WINDOWS; open++) {
            if (window->noted[open][i] < window->sums[i]) {
                window->noted[open][i] = window->sums[i];
            }
        }
        noted[i] = window->sums[i] = 0;
    }
#endif
}
