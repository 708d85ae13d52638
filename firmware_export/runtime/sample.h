/* Samples: what the front end is fed. */

/* log2(1 + magnitude / 2^knee) in Q16, for a magnitude and a knee of at most 2^30. */
static inline int32_t erbf_soft_log(uint32_t magnitude, int knee) {
    return erbf_log2(magnitude + ((uint32_t)1 << knee)) - ERBF_Q16(knee);
}

/* Every step is exact, since scales are powers of two, so all chips agree. NaN gives 0. */
ERBF_PUBLIC erbf_sample_t erbf_sample(int channel, erbf_reading_t reading) {
#if ERBF_SAMPLE_OFFSETS
    const float value = (float)(reading - (double)erbf_rom_float(erbf_sample_offset + channel));
#else
    const float value = reading;
#endif
    const float top = 1073741824.0f; /* 2^30 */
    float magnitude = (value < 0 ? -value : value) * erbf_rom_float(erbf_sample_scale + channel);
#if ERBF_LOG_SAMPLES
    /* A float spans more than an int32 can, so its logarithm is taken here and not in the front end. */
    const int knee = erbf_rom_i16(erbf_level_knee + channel);
    int octaves = 0;
    for (; knee >= 0 && magnitude >= top && octaves < 128; octaves += 16) {
        magnitude *= 1.0f / 65536.0f;
    }
#endif
    int32_t whole = magnitude < top ? (int32_t)magnitude : magnitude >= top ? (int32_t)top : 0;
    if (magnitude < top && magnitude - (float)whole >= 0.5f) {
        whole++;
    }
#if ERBF_LOG_SAMPLES
    if (octaves) {
        whole = erbf_log2((uint32_t)whole) + ERBF_Q16(octaves - knee);
    } else if (knee >= 0) {
        whole = erbf_soft_log((uint32_t)whole, knee);
    }
#endif
    return (erbf_sample_t)erbf_clamp(value < 0 ? -whole : whole, ERBF_SAMPLE_BITS);
}
