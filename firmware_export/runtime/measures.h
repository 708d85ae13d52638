/* From a waveform's sums to its features. */

/* How a feature's sum is read. */
enum { ERBF_FORM_PLAIN, ERBF_FORM_SIGNED, ERBF_FORM_CHANGE, ERBF_FORM_ENERGY, ERBF_FORM_ROOT };

/* The features of one kind, for every lane, from the window that is closing. Each is the sum's
 * logarithm in Q10 above a noise floor, or else the sum scaled to fill an int16. */
static inline void erbf_measure(erbf_front_t *front, int kind, int16_t *features) {
    const int first = erbf_rom_i16(erbf_measure_sum + kind), form = erbf_rom_i16(erbf_measure_form + kind);
    const uint32_t noise = (uint32_t)erbf_rom_i32(erbf_measure_floor + kind);
    const int32_t offset = erbf_rom_i32(erbf_measure_offset + kind);
    ERBF_UNROLL_BY(4)
    for (int lane = 0; lane < ERBF_LANES; lane++) {
        uint32_t total = erbf_window_total(&front->window, first + lane), lift = noise;
        int32_t octaves = 0;
        bool negative = false;
#if ERBF_HAS_CHANGE
        if (form == ERBF_FORM_CHANGE) {
            const uint32_t before = front->lanes[lane].last_total;
            front->lanes[lane].last_total = total + 1;
            total = before ? total + 1 - before : 0;
        }
#endif
        if (ERBF_HAS_SIGNED && (form == ERBF_FORM_SIGNED || form == ERBF_FORM_CHANGE)) {
            negative = (int32_t)total < 0;
            total = erbf_abs((int32_t)total);
        }
#ifdef ERBF_SUM_SQUARES
        if (form >= ERBF_FORM_ENERGY) {
            const uint32_t low = erbf_window_total(&front->window, first + ERBF_LANES + lane);
            total += low >> 16;
            if (total >> 15) {
                lift >>= 16;
                octaves = ERBF_Q16(16);
            } else {
                total = total << 16 | (low & 0xFFFF);
            }
        }
#endif
        total += lift;
        if (!ERBF_LOG_FEATURES && !total) {
            features[lane] = 0;
            continue;
        }
        octaves += erbf_log2(total);
        if (ERBF_HAS_ROOT && form == ERBF_FORM_ROOT) {
            octaves >>= 1;
        }
        const int32_t feature =
            ERBF_LOG_FEATURES ? (octaves - offset + 32) >> 6 : erbf_clamp(erbf_exp2(octaves - offset), 16);
        features[lane] = (int16_t)(negative ? -feature : feature);
    }
}
