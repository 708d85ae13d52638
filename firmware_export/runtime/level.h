/* Levels: slow readings, each brought onto an int16 scale of its own, after a signed log if it needs one. */

static inline int16_t erbf_level(int channel, erbf_sample_t sample) {
    int32_t value = erbf_clamp(sample, ERBF_SAMPLE_BITS);
#if ERBF_LOG_LEVELS
    const int knee = erbf_rom_i16(erbf_level_knee + channel);
    if (knee >= 0) {
        value = (value < 0 ? -1 : 1) * erbf_soft_log(erbf_abs(value), knee);
    }
#endif
    /* Values are within 2^30 and centres within 2^29, so their difference fits. */
    const int shift = erbf_rom_i16(erbf_level_shift + channel);
    value -= erbf_rom_i32(erbf_level_centre + channel);
    value = shift > 0 ? ((value >> (shift - 1)) + 1) >> 1 : erbf_clamp(value, 16) * ((int32_t)1 << -shift);
    return (int16_t)erbf_clamp(value, 16);
}
