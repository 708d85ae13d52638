/* Part of link_protocol.c: frames, from the host or the board's own sensor, into decisions. */

#if ERBF_SAMPLE_BYTES == 2
#define LINK_SAMPLE_MAX 32767
#else
#define LINK_SAMPLE_MAX INT32_C(2147483647)
#endif
#define LINK_SAMPLE_MIN (-LINK_SAMPLE_MAX - 1)

/* Every line of text starts with this, so that the tool knows the firmware by it. */
static const uint8_t link_text_mark[] ERBF_ROM = "edge-rbf> ";

static void link_print_line(const char *text) {
    for (uint8_t i = 0; i < sizeof link_text_mark - 1u; i++) {
        port_write(erbf_rom_u8(link_text_mark + i));
    }
    for (; *text; text++) {
        port_write((uint8_t)*text < ' ' ? (uint8_t)'?' : (uint8_t)*text);
    }
    port_write('\r');
    port_write('\n');
}

ERBF_SHARED erbf_sample_t link_clamp(int32_t value) {
#if ERBF_SAMPLE_BYTES == 2
    value = value > LINK_SAMPLE_MAX ? LINK_SAMPLE_MAX : value < LINK_SAMPLE_MIN ? LINK_SAMPLE_MIN : value;
#endif
    return (erbf_sample_t)value;
}

/* The latest decision, in LINK_DECISION_BYTES. */
static void link_put_decision(erbf_link_t *link, uint8_t *out) {
    erbf_t *model = &link->model;
    out = link_put(out, (uint32_t)erbf_nearest(model) | (link->decision == ERBF_UNKNOWN ? LINK_UNKNOWN_BIT : 0u), 2);
    *out++ = erbf_confidence_when_fresh(model);
    *out++ = erbf_strength(model);
    *out++ = erbf_drift(model);
    out = link_put(out, erbf_novelty(model), 4);
#if ERBF_HAS_ACTION
    out[4] = (uint8_t)erbf_action(model);
    out[5] = erbf_speed(model);
#endif
#if ERBF_HAS_FAULTS
    link_put(out + 6, erbf_faults(model), 4);
#endif
#if ERBF_HAS_RING
    out[6 + 4 * ERBF_HAS_FAULTS] = model->follower.cycle.turn;
#endif
#ifdef ERBF_AMOUNT_DECIMALS
    link_put(out, (uint32_t)erbf_amount(model), 4);
#else
    link_put(out, (uint32_t)erbf_value(model), 4);
#endif
}

ERBF_SHARED void link_skip_gap(erbf_link_t *link) {
    erbf_skip_gap(&link->model);
    link->filled = 0;
}

/* True if the frame completes a window. A sniff that lost frames ends too, but gives no decision. */
static bool link_push(erbf_link_t *link) {
    return erbf_push(&link->model, link->frame) && !erbf_front_void(&link->model.front);
}

/* Learns the last window, if a lesson asks for that. */
static void link_learn_window(erbf_link_t *link) {
#if ERBF_LEARNS
    if (link->label != ERBF_UNKNOWN) {
#ifdef ERBF_AMOUNT_DECIMALS
        const bool learned = erbf_learn_amount(&link->model, link->label, link->amount);
#else
        const bool learned = erbf_learn(&link->model, link->label);
#endif
        ++*(learned ? &link->learned : &link->refused);
    }
#else
    (void)link;
#endif
}

/* Takes samples until they end or the reply is full, and answers with how many it took. */
static uint8_t link_frames(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    if (size < 2u || in[0] < 1u || in[0] > 4u || (link_size_t)(size - 2u) % in[0]) {
        return LINK_BAD_REQUEST;
    }
    if (link->mode != LINK_FED || link->lesson == LINK_PUSHING) {
        return LINK_OUT_OF_TURN;
    }
    const uint8_t width = in[0];
    const bool decide = in[1] != 0;
    const uint8_t *const end = in + size;
    link_size_t taken = 0;
    link->reply_size = LINK_HEAD_BYTES + 2u;
    for (in += 2; in < end && link_has_room(link, LINK_DECISION_BYTES); in += width) {
        link->frame[link->filled++] = link_clamp(link_get_signed(in, width));
        taken++;
        if (link->filled < ERBF_CHANNELS) {
            continue;
        }
        link->filled = 0;
        if (link_push(link)) {
            if (decide) {
                link->decision = erbf_predict(&link->model);
                link_put_decision(link, link->reply + link->reply_size);
                link->reply_size = (link_size_t)(link->reply_size + LINK_DECISION_BYTES);
            }
            link_learn_window(link);
        }
    }
    link_put(link->reply + LINK_HEAD_BYTES, taken, 2);
    return LINK_OK;
}

#if LINK_SENSES

enum { LINK_NO_FRAME, LINK_FRAME, LINK_WINDOW };

static void link_clear_level(erbf_link_t *link, uint16_t channel) {
    link->low[channel] = LINK_SAMPLE_MAX;
    link->high[channel] = LINK_SAMPLE_MIN;
}

/* Each channel's extremes since it was last asked for, from one channel on and as many as fit. */
static uint8_t link_levels(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    if (size != 1u) {
        return LINK_BAD_REQUEST;
    }
    for (uint16_t c = in[0]; c < ERBF_CHANNELS && link_has_room(link, 8); c++) {
        link_answer(link, (uint32_t)(int32_t)link->low[c], 4);
        link_answer(link, (uint32_t)(int32_t)link->high[c], 4);
        link_clear_level(link, c);
    }
    return link->sensing ? LINK_OK : LINK_NO_SENSOR;
}

/* With no host, a decision is a line that any serial monitor shows. */
#ifndef ERBF_VALUE_DECIMALS
static void link_print_decision(const erbf_link_t *link) {
    char name[24];
    link_print_line(erbf_class_name(&link->model, link->decision, name, sizeof name) ? name : "?");
}
#else
/* Writes backwards from `end`, and returns where the number starts. */
static char *link_spell(char *end, int32_t number) {
    uint32_t size = number < 0 ? 0u - (uint32_t)number : (uint32_t)number;
    do {
        *--end = (char)('0' + size % 10u);
    } while (size /= 10u);
    if (number < 0) {
        *--end = '-';
    }
    return end;
}

/* A regression model's value, as in 1234e-2. */
static void link_print_decision(const erbf_link_t *link) {
    char text[24];
    text[sizeof text - 1u] = 0;
    char *exponent = link_spell(text + sizeof text - 1u, -(ERBF_VALUE_DECIMALS));
    *--exponent = 'e';
    link_print_line(link->decision == ERBF_UNKNOWN ? "?" : link_spell(exponent, erbf_value(&link->model)));
}
#endif

static void link_report_decision(erbf_link_t *link) {
    uint8_t packet[1u + 8u + LINK_DECISION_BYTES + LINK_CRC_BYTES];
    uint8_t *out = link_put(packet, LINK_REPORT, 1);
    out = link_put(out, link->reports++, 2);
    out = link_put(out, link->gaps, 2);
    out = link_put(out, link->frames, 4);
    link_put_decision(link, out);
    link_send(packet, sizeof packet - LINK_CRC_BYTES);
}

/* Moves the sensor's oldest frame into link->frame, unless the host's frames have the model.
 * Returns what port_sensor_read did. Inlined, its counts would stay on the stack while the model works. */
ERBF_SHARED uint8_t link_read_sensor(erbf_link_t *link) {
    int32_t counts[ERBF_CHANNELS];
    const uint8_t got = link->sensing ? port_sensor_read(counts) : 0;
    for (uint16_t c = 0; got && link->mode != LINK_FED && c < ERBF_CHANNELS; c++) {
        const erbf_sample_t sample = link_clamp(counts[c]);
        link->frame[c] = sample;
        link->low[c] = sample < link->low[c] ? sample : link->low[c];
        link->high[c] = sample > link->high[c] ? sample : link->high[c];
    }
    return got;
}

/* An e-nose finds its own sniffs, but for the time of one that the host has started. */
static bool link_push_sensed(erbf_link_t *link) {
#ifdef ERBF_LEAD_TICKS
    link->by_hand = link->by_hand && !erbf_idle(&link->model);
    if (!link->by_hand) {
        return erbf_watch(&link->model, link->frame);
    }
#endif
    return link_push(link);
}

/* Takes one frame of the sensor. Neither this nor link_decide touches storage, so both can run within a save. */
static uint8_t link_sense(erbf_link_t *link) {
    const uint8_t got = link_read_sensor(link);
    if (!got) {
        return LINK_NO_FRAME;
    }
    link->unheard++;
    if (link->mode == LINK_FED) {
        return LINK_FRAME;
    }
    link->frames++;
    if (got == PORT_FRAME_AFTER_GAP) {
        link->gaps++;
        link_skip_gap(link);
    }
    /* Half of a pushed memory is no model to decide with. */
    return link_push_sensed(link) && link->lesson != LINK_PUSHING ? LINK_WINDOW : LINK_FRAME;
}

/* Decides on the sensor's window, and tells whoever listens. The model's caches must be fresh. */
static void link_decide(erbf_link_t *link) {
    link->decision = erbf_decide(&link->model);
    if (link->mode == LINK_ALONE) {
        link_print_decision(link);
    } else if (link->mode == LINK_WATCHED) {
        link_report_decision(link);
    }
}

#endif
