/* Causal filters for EMG and sound. A lane is one channel, or one band of one channel.
 * The trainer works out each filter's largest possible gain and picks ERBF_SIGNAL_BITS so that
 * nothing after the high-pass can overflow, whatever the input. */

/* Returns the input less what the resonator has locked on to. `tune` and `width` are Q13. */
ERBF_INLINE int32_t erbf_resonate(erbf_resonator_t *resonator, int32_t input, int32_t tune, int32_t width) {
    const int32_t band = resonator->band >> 13, rest = input - band;
    resonator->low += tune * band;
    resonator->band = erbf_opaque(resonator->band + width * rest) - tune * (resonator->low >> 13);
    return rest;
}

/* Below 2^29 in size, so that the difference of two fits. */
ERBF_INLINE int32_t erbf_widen(erbf_sample_t sample) {
    const int32_t held = ERBF_SAMPLE_BYTES == 2 ? sample : erbf_clamp(sample, ERBF_SAMPLE_BITS);
    return held * ((int32_t)1 << ERBF_LEVEL_BITS);
}

/* `hum` is the comb's average for this sample's phase. It stays among the values that it averages, so it fits. */
ERBF_INLINE int32_t erbf_filter(erbf_filter_t *filter, int16_t *hum, erbf_sample_t sample, int lane) {
    int32_t signal = erbf_widen(sample) - filter->level;
    filter->level += signal >> ERBF_HIGHPASS_SHIFT;
#if ERBF_TRIMMED /* Some channel is of quite another size than the rest, so each has a gain of its own. */
    signal >>= erbf_rom_u8(erbf_trimmed_shift + lane / (ERBF_LANES / ERBF_CHANNELS));
#else
    signal >>= ERBF_SIGNAL_SHIFT;
#endif
    signal = erbf_clamp(signal, ERBF_SIGNAL_BITS);
    if (ERBF_COMB) {
        signal -= *hum;
        *hum = (int16_t)(*hum + (signal >> 1));
    }
#if ERBF_NOTCH_TUNE
    signal = erbf_resonate(&filter->notch, signal, erbf_opaque(ERBF_NOTCH_TUNE), erbf_opaque(ERBF_NOTCH_WIDTH));
#endif
#if ERBF_BANDS
    const int band = lane % ERBF_BANDS;
    const int32_t before = filter->band.band >> 1;
    erbf_resonate(&filter->band, signal, erbf_rom_i16(erbf_band_tune + band), erbf_rom_i16(erbf_band_width + band));
    signal = (before + (filter->band.band >> 1) + 4096) >> 13;
#else
    (void)lane;
#endif
    return signal;
}
