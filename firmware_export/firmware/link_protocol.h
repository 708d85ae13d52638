/* The model behind a serial port: it answers the edge-rbf tool, and classifies the board's own sensor.
 * It needs only the functions of port.h. docs/protocol.md in edge-rbf fixes the bytes.
 *
 *     static erbf_link_t board;
 *     port_init();
 *     erbf_link_start(&board);
 *     for (;;) erbf_link_poll(&board);
 */
#ifndef ERBF_LINK_PROTOCOL_H
#define ERBF_LINK_PROTOCOL_H

/* A board of our own always has room to save, and takes a lesson back from there. */
#if defined(BANK_BYTES) && !defined(ERBF_KEEPS_COPY)
#define ERBF_KEEPS_COPY 0
#endif

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The largest packets, before framing. A request of 60 bytes is 63 on the wire, which fits the smallest
 * receive buffer. Larger ones are safe only where nothing keeps the board from reading, as a sketch may. */
#ifndef LINK_REQUEST_BYTES
#if defined(__AVR__) || defined(ARDUINO)
#define LINK_REQUEST_BYTES 60u
#define LINK_REPLY_BYTES 40u
#else
#define LINK_REQUEST_BYTES 1024u
#define LINK_REPLY_BYTES 512u
#endif
#endif

/* A model with no rate has no clock to sample by. */
#define LINK_SENSES (ERBF_PERIOD_US > 0 && ERBF_CHANNELS <= 255)

/* The size of a packet, or of a part of one. */
#if LINK_REQUEST_BYTES < 256 && LINK_REPLY_BYTES < 256
typedef uint8_t link_size_t;
#else
typedef uint16_t link_size_t;
#endif

typedef struct {
    uint8_t bytes[LINK_REQUEST_BYTES];
    link_size_t size;
    uint8_t run;       /* bytes left in this COBS block */
    bool zero_follows; /* this block stands for a zero, unless it is the last */
    bool too_long;
} erbf_inbox_t;

/* `model` and `decision` are yours to read between polls. The rest is private. */
typedef struct {
    /* The small fields come first, where an AVR reaches them with one instruction. */
    int decision; /* the latest class, or ERBF_UNKNOWN */
    link_size_t reply_size;
    uint16_t filled; /* samples of `frame`, which may span packets */
    uint32_t session;
    uint8_t mode;
    uint8_t lesson;
#ifdef ERBF_LEAD_TICKS
    bool by_hand; /* the host has started a sniff of the sensor */
#endif

#if ERBF_LEARNS
    bool saving;
    int label;        /* what windows are learned as, or ERBF_UNKNOWN */
    uint32_t learned; /* windows in this lesson, or bytes of a pushed memory */
    uint32_t refused;
#ifdef ERBF_AMOUNT_DECIMALS
    int32_t amount; /* of the windows that are being learned */
#endif
#endif

#if LINK_SENSES
    bool sensing;
    uint16_t reports;
    uint16_t gaps;
    uint32_t frames;
    uint32_t unheard; /* frames since the host last spoke */
    erbf_sample_t low[ERBF_CHANNELS];
    erbf_sample_t high[ERBF_CHANNELS];
#endif

    erbf_sample_t frame[ERBF_CHANNELS];
    erbf_inbox_t request;
    uint8_t reply[LINK_REPLY_BYTES]; /* kept, for a request that comes again */
    erbf_t model;
} erbf_link_t;

/* Loads what was saved, starts the sensor if there is one, and prints a line of greeting. */
void erbf_link_start(erbf_link_t *link);

/* Serves at most one request and one frame of the sensor. True if that frame gave a decision. */
bool erbf_link_poll(erbf_link_t *link);

#ifdef __cplusplus
}
#endif

#endif
