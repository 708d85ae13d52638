/* Part of link_protocol.c: the numbers of the protocol, and packets on the wire (CRC-32, then COBS). */

#define LINK_VERSION 2u
#define LINK_HEAD_BYTES 2u /* kind and sequence number */
#define LINK_CRC_BYTES 4u
#define LINK_DECISION_BYTES (13u + 2u * ERBF_HAS_ACTION + 4u * ERBF_HAS_FAULTS + ERBF_HAS_RING)
#define LINK_UNKNOWN_BIT 0x8000u /* in a decision's class */
#define LINK_LONGEST_RUN 254u

enum {
    LINK_HELLO = 1,
    LINK_BYE,
    LINK_READ,
    LINK_RESTART,
    LINK_REZERO,
    LINK_FRAMES,
    LINK_LEVELS,
    LINK_GAP,
    LINK_BEGIN = 16,
    LINK_ADD_CLASS,
    LINK_LEARN,
    LINK_FORGET,
    LINK_WRITE,
    LINK_FINISH,
    LINK_ABORT,
    LINK_UNDO,
    LINK_FACTORY,
    LINK_NEEDED,
    LINK_BROKEN
};

enum {
    LINK_OK = 0x80,
    LINK_DAMAGED,
    LINK_NO_SESSION,
    LINK_BAD_REQUEST,
    LINK_OUT_OF_TURN,
    LINK_CANNOT_LEARN,
    LINK_NO_SENSOR,
    LINK_REFUSED,
    LINK_STORAGE_FAILED,
    LINK_REPORT = 0xC0
};

/* Whose frames the model gets, and who is told of its decisions. */
enum { LINK_ALONE, LINK_QUIET, LINK_WATCHED, LINK_FED };

enum { LINK_NO_LESSON, LINK_TEACHING, LINK_PUSHING };

enum { LINK_MODEL_FILE, LINK_MEMORY, LINK_FEATURES, LINK_POINT };

/* Writes the low `size` bytes of `value`, least first, and returns where the next field goes. */
static uint8_t *link_put(uint8_t *out, uint32_t value, uint8_t size) {
    while (size--) {
        *out++ = (uint8_t)value;
        value >>= 8;
    }
    return out;
}

ERBF_SHARED int32_t link_get_signed(const uint8_t *in, uint8_t size) {
    int32_t value = (int8_t)in[--size];
    while (size--) {
        value = value * 256 + in[size];
    }
    return value;
}

/* Of a field narrower than four bytes, the caller keeps only that width. */
static uint32_t link_get(const uint8_t *in, uint8_t size) {
    return (uint32_t)link_get_signed(in, size);
}

/* Sends `size` bytes. The CRC is put behind them, so `packet` must have room for it. */
static void link_send(uint8_t *packet, link_size_t size) {
    const uint8_t *end = link_put(packet + size, erbf_crc32(0, packet, size), LINK_CRC_BYTES);
    port_write(0); /* parts this packet from any text or noise before it */
    for (;;) {
        uint8_t run = 0;
        while (packet + run < end && packet[run] && run < LINK_LONGEST_RUN) {
            run++;
        }
        port_write((uint8_t)(run + 1u));
        for (uint8_t i = 0; i < run; i++) {
            port_write(*packet++);
        }
        if (packet == end) {
            break;
        }
        if (run < LINK_LONGEST_RUN) {
            packet++;
        }
    }
    port_write(0);
}

ERBF_SHARED void link_keep(erbf_inbox_t *inbox, uint8_t byte) {
    if (inbox->size < LINK_REQUEST_BYTES) {
        inbox->bytes[inbox->size++] = byte;
    } else {
        inbox->too_long = true;
    }
}

/* Decodes one byte. Returns 0 until a packet ends; then its size without the CRC, or -1 if it is damaged. */
static int link_receive(erbf_inbox_t *inbox, uint8_t byte) {
    if (byte && inbox->run) {
        link_keep(inbox, byte);
        inbox->run--;
        return 0;
    }
    if (byte) {
        if (inbox->zero_follows) {
            link_keep(inbox, 0);
        }
        inbox->run = (uint8_t)(byte - 1u);
        inbox->zero_follows = inbox->run < LINK_LONGEST_RUN;
        return 0;
    }
    const link_size_t size = inbox->size;
    const bool whole = !inbox->run && !inbox->too_long && size >= LINK_HEAD_BYTES + LINK_CRC_BYTES;
    inbox->size = 0;
    inbox->run = 0;
    inbox->zero_follows = false;
    inbox->too_long = false;
    if (!whole) {
        return size ? -1 : 0;
    }
    const link_size_t body = (link_size_t)(size - LINK_CRC_BYTES);
    return erbf_crc32(0, inbox->bytes, body) == link_get(inbox->bytes + body, LINK_CRC_BYTES) ? (int)body : -1;
}

/* Adds a field to the reply. */
static void link_answer(erbf_link_t *link, uint32_t value, uint8_t size) {
    link_put(link->reply + link->reply_size, value, size);
    link->reply_size = (link_size_t)(link->reply_size + size);
}

static bool link_has_room(const erbf_link_t *link, uint8_t size) {
    return link->reply_size <= LINK_REPLY_BYTES - LINK_CRC_BYTES - size;
}
