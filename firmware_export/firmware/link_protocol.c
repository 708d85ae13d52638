/* Sessions and requests. The parts are included, so that the model's inline code is compiled only once. */
#include "link_protocol.h"

#include "port.h"

#include "link_model_file.h"
#include "link_packet.h"

#include "link_frames.h"
#include "link_lessons.h"

/* A host that is silent for this many frames of the sensor, 15 s and a few, is taken to be gone. */
#define LINK_PATIENCE (UINT32_C(15000000) / ERBF_PERIOD_US + 4u)

static void link_restart(erbf_link_t *link) {
    erbf_restart(&link->model);
    link->filled = 0;
}

/* Drops an unfinished lesson, and gives the model back to the board's own sensor. */
static void link_leave_session(erbf_link_t *link) {
    link_abort_lesson(link);
    if (link->mode == LINK_FED) {
        link_restart(link);
    }
    erbf_freeze(&link->model, false);
    link->mode = LINK_ALONE;
}

/* Opens a session. Within one it changes nothing, and only tells how things stand. */
static uint8_t link_hello(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    enum { LEARNS = 1, SAVES = 2, SENSES = 4, IDLE = 8 };
    if (size < 4u) {
        return LINK_BAD_REQUEST;
    }
    const uint32_t session = link_get(in, 4);
    if (link->mode == LINK_ALONE || session != link->session) {
        link_leave_session(link);
        link->session = session;
        link->mode = LINK_QUIET;
    }
    uint8_t abilities = 0;
    uint32_t memory_crc = ERBF_FACTORY_CRC;
#if ERBF_LEARNS
    abilities = link_saves() ? LEARNS | SAVES : LEARNS;
    memory_crc = erbf_crc32(0, &link->model.memory, ERBF_MEMORY_BYTES);
#endif
#if LINK_SENSES
    if (link->sensing) {
        abilities |= SENSES;
    }
#endif
    if (erbf_idle(&link->model)) {
        abilities |= IDLE;
    }
    link_answer(link, session, 4);
    link->reply[link->reply_size++] = LINK_VERSION;
    link->reply[link->reply_size++] = abilities;
    link->reply[link->reply_size++] = link->mode;
    link->reply[link->reply_size++] = link->lesson;
    link_answer(link, LINK_REQUEST_BYTES | (uint32_t)LINK_REPLY_BYTES << 16, 4);
    link_answer(link, ERBF_FINGERPRINT, 4);
    link_answer(link, ERBF_FACTORY_CRC, 4);
    link_answer(link, memory_crc, 4);
    link_answer(link, sizeof link_model_file, 4);
    return LINK_OK;
}

/* Bytes of a region from an offset on: as many as were asked for, are left and fit. */
static uint8_t link_read(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    const uint8_t *region;
    uint32_t end;
    if (size != 7u) {
        return LINK_BAD_REQUEST;
    }
    switch (in[0]) {
    case LINK_MODEL_FILE:
        region = link_model_file;
        end = sizeof link_model_file;
        break;
#if ERBF_LEARNS
    case LINK_MEMORY:
        region = (const uint8_t *)&link->model.memory;
        end = ERBF_MEMORY_BYTES;
        break;
#endif
    case LINK_FEATURES:
        region = (const uint8_t *)link->model.features;
        end = 2u * ERBF_FEATURES;
        break;
    case LINK_POINT:
        region = (const uint8_t *)link->model.point;
        end = 2u * ERBF_DIMS;
        break;
    default:
        return LINK_BAD_REQUEST;
    }
    uint16_t count = (uint16_t)link_get(in + 5, 2);
    for (uint32_t at = link_get(in + 1, 4); count && at < end && link_has_room(link, 1); at++) {
        count--;
        link->reply[link->reply_size++] = in[0] == LINK_MODEL_FILE ? erbf_rom_u8(region + at) : region[at];
    }
    return LINK_OK;
}

/* Chooses whose frames the model gets. The front end starts afresh if asked, or if they are new to it. */
static uint8_t link_choose_source(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    enum { FRESH = 1, FROZEN = 2 };
    if (size != 2u || in[0] < LINK_QUIET || in[0] > LINK_FED) {
        return LINK_BAD_REQUEST;
    }
#if LINK_SENSES
    const bool sensing = link->sensing;
#else
    const bool sensing = false;
#endif
    if (in[0] == LINK_WATCHED && !sensing) {
        return LINK_NO_SENSOR;
    }
    erbf_freeze(&link->model, (in[1] & FROZEN) != 0);
    if (in[1] & FRESH || (in[0] == LINK_FED) != (link->mode == LINK_FED)) {
        link_restart(link);
#ifdef ERBF_LEAD_TICKS
        link->by_hand = (in[1] & FRESH) && in[0] != LINK_FED;
#endif
    }
    link->mode = in[0];
    return LINK_OK;
}

static uint8_t link_obey(erbf_link_t *link, uint8_t command, const uint8_t *in, link_size_t size) {
    if (command == LINK_HELLO) {
        return link_hello(link, in, size);
    }
    if (link->mode == LINK_ALONE) {
        return LINK_NO_SESSION;
    }
    switch (command) {
    case LINK_BYE:
        link_leave_session(link);
        return LINK_OK;
    case LINK_READ:
        return link_read(link, in, size);
    case LINK_RESTART:
        return link_choose_source(link, in, size);
    case LINK_REZERO:
        erbf_rezero(&link->model);
        return LINK_OK;
    case LINK_GAP:
        link_skip_gap(link);
        return LINK_OK;
    case LINK_FRAMES:
        return link_frames(link, in, size);
    case LINK_LEVELS:
#if LINK_SENSES
        return link_levels(link, in, size);
#else
        return LINK_NO_SENSOR;
#endif
    default:
        if (command < LINK_BEGIN || command > LINK_BROKEN) {
            return LINK_BAD_REQUEST;
        }
#if ERBF_LEARNS
        return link_lesson(link, command, in, size);
#else
        return LINK_CANNOT_LEARN;
#endif
    }
}

static void link_serve(erbf_link_t *link, link_size_t size) {
    const uint8_t command = link->request.bytes[0];
    const uint8_t sequence = link->request.bytes[1];
    if (command >= LINK_OK) {
        return; /* our own packet, from a line that echoes */
    }
    /* The same number again means that the reply was lost. Obeying again would learn a window twice. */
    if (command == LINK_HELLO || link->mode == LINK_ALONE || sequence != link->reply[1]) {
        link->reply_size = LINK_HEAD_BYTES;
        link->reply[0] =
            link_obey(link, command, link->request.bytes + LINK_HEAD_BYTES, (link_size_t)(size - LINK_HEAD_BYTES));
        link->reply[1] = sequence;
    }
    link_send(link->reply, link->reply_size);
#if LINK_SENSES
    link->unheard = 0;
#endif
}

/* Reads up to the end of one packet. The bound keeps endless noise from starving the sensor. */
static void link_listen(erbf_link_t *link) {
    int size = 0;
    int byte;
    for (uint8_t i = 0; !size && i < 255u && (byte = port_read()) >= 0; i++) {
        size = link_receive(&link->request, (uint8_t)byte);
    }
    if (size > 0) {
        link_serve(link, (link_size_t)size);
    } else if (size < 0 && link->mode != LINK_ALONE) {
        uint8_t complaint[LINK_HEAD_BYTES + LINK_CRC_BYTES] = {LINK_DAMAGED};
        link_send(complaint, LINK_HEAD_BYTES);
    }
}

void erbf_link_start(erbf_link_t *link) {
    erbf_clear(link, sizeof *link);
    erbf_init(&link->model);
    link->decision = ERBF_UNKNOWN;
#if ERBF_LEARNS
    link->label = ERBF_UNKNOWN;
    link_load(link);
#endif
    link_print_line("ready");
#if LINK_SENSES
    for (uint16_t c = 0; c < ERBF_CHANNELS; c++) {
        link_clear_level(link, c);
    }
    link->sensing = port_sensor_start(ERBF_CHANNELS, ERBF_PERIOD_US);
#endif
}

bool erbf_link_poll(erbf_link_t *link) {
#if LINK_SENSES
    if (link->mode != LINK_ALONE && link->unheard > LINK_PATIENCE) {
        link_leave_session(link);
    }
    const uint8_t sensed = link_sense(link);
    if (sensed == LINK_WINDOW) {
        erbf_head_refresh(&link->model);
        link_decide(link);
        link_learn_window(link);
    }
    /* The sensor comes first, as its queue may be short and a host waits. But a host is never shut out. */
    if (sensed == LINK_NO_FRAME || link->unheard % 32u == 0) {
        link_listen(link);
    }
    return sensed == LINK_WINDOW;
#else
    link_listen(link);
    return false;
#endif
}
