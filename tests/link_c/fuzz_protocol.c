/* libFuzzer against the board's protocol. The input is a script, and its packets get a true CRC. */
#include "fake_port.c"
#include "fuzz_input.h"
#include "link_protocol.c"
#include "noise.h"

#define PAYLOAD_BYTES (LINK_REQUEST_BYTES - LINK_HEAD_BYTES - LINK_CRC_BYTES)

static uint8_t packet[LINK_REQUEST_BYTES + 300];
static uint8_t *const payload = packet + LINK_HEAD_BYTES;
static uint8_t sequence;

/* The board's own encoder frames the request. Returns the status of the reply. */
static uint8_t request(uint8_t command, size_t size) {
    packet[0] = command;
    packet[1] = ++sequence;
    sent_count = 0;
    link_send(packet, (uint16_t)(LINK_HEAD_BYTES + size));
    fake_run(sent, sent_count);
    /* ASan does not see an overrun that stays inside a struct. */
    assert(board.reply_size + LINK_CRC_BYTES <= LINK_REPLY_BYTES && board.filled < ERBF_CHANNELS);
    assert(board.lesson != LINK_PUSHING || board.learned <= ERBF_MEMORY_BYTES);
    return board.reply[0];
}

static void send_noise(uint8_t seed, uint8_t packets) {
    uint32_t random = seed;
    while (packets--) {
        size_t size = 2;
        payload[0] = ERBF_SAMPLE_BYTES;
        payload[1] = seed & 1;
        for (; size + ERBF_SAMPLE_BYTES <= PAYLOAD_BYTES; size += ERBF_SAMPLE_BYTES) {
            link_put(payload + size, (uint32_t)noise_sample(&random, seed), ERBF_SAMPLE_BYTES);
        }
        request(LINK_FRAMES, size);
    }
}

static void sense_noise(uint8_t seed, uint8_t count) {
    uint32_t random = seed;
    for (uint8_t i = 0; i < count; i++) {
        int32_t frame[ERBF_CHANNELS];
        for (int c = 0; c < ERBF_CHANNELS; c++) {
            frame[c] = noise_sample(&random, seed);
        }
        fake_sense(frame, i == seed);
    }
}

static void push_damaged_memory(uint8_t ending) {
    erbf_memory_t memory = board.model.memory;
    damage((uint8_t *)&memory, sizeof memory);
    payload[0] = 2;
    request(LINK_BEGIN, 1);
    for (size_t at = 0; at < sizeof memory; at += PAYLOAD_BYTES) {
        const size_t size = sizeof memory - at < PAYLOAD_BYTES ? sizeof memory - at : PAYLOAD_BYTES;
        memcpy(payload, (uint8_t *)&memory + at, size);
        request(LINK_WRITE, size);
    }
    if (ending % 4 == 1) {
        request(LINK_WRITE, ending / 8);
    }
    if (ending % 8 != 2) {
        request(LINK_FINISH, 0);
    }
}

static void step(void) {
    const uint8_t kind = next() % 48;
    const uint8_t argument = next();
    if (kind <= LINK_NEEDED + 1) {
        for (uint8_t i = 0; i < argument % 80; i++) {
            payload[i] = next();
        }
        request(kind, argument % 80);
    } else if (kind < 29) {
        send_noise(argument, next() % (2048 / LINK_REQUEST_BYTES));
    } else if (kind < 32) {
        sense_noise(argument, next());
    } else if (kind < 35) {
        push_damaged_memory(argument);
    } else if (kind < 39) { /* a lesson, well begun */
        link_put(payload, argument & 1, 1);
        request(LINK_BEGIN, 1);
        link_put(payload, argument >> 4, 2);
        request(LINK_LEARN, 2);
    } else if (kind < 42) {
        link_put(payload, 1u + argument % 3u, 2);
        request(LINK_RESTART, 2);
    } else if (kind == 42) {
        const size_t size = (size_t)(script_end - script) < argument ? (size_t)(script_end - script) : argument;
        fake_run(script, (uint32_t)size);
        script += size;
    } else if (kind == 43) {
        sequence--;
    } else if (kind == 44) {
        fake_cut_power_after(argument * 16);
    } else if (kind == 45) {
        fake_boot();
    } else {
        link_put(payload, argument, 4);
        request(LINK_HELLO, 4);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script = data;
    script_end = data + size;
    fake_new(true, next() & 1);
    link_put(payload, 0, 4);
    request(LINK_HELLO, 4);
    while (script < script_end) {
        step();
    }

    /* Whatever happened, the next host is answered, and finds a valid memory that is also the stored one. */
    fake_cut_power_after(-1);
    link_put(payload, board.session + 1u, 4);
    assert(request(LINK_HELLO, 4) == LINK_OK && board.reply[1] == sequence);
    const erbf_memory_t memory = board.model.memory;
    assert(erbf_adopt(&board.model));
    fake_boot();
    assert(!memcmp(&memory, &board.model.memory, sizeof memory));
    return 0;
}
