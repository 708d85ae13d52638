// Classifies the analog pins and speaks the edge-rbf protocol, so that `edge-rbf live`, `teach`, `pull` and
// `verify` work with this board. The folder holds its own copy of the model, and needs no library.

#include "link_protocol.h"
#include "port.h"
#include "sampling.h"

erbf_link_t board;

// Change this to read other pins or another sensor, in the units that you recorded.
erbf_sample_t readSample(uint8_t channel) {
    return ERBF_FROM_READING(channel, erbf_read_pin(channel));
}

void setup() {
    port_init();
    erbf_link_start(&board);
}

void loop() {
    if (erbf_link_poll(&board)) {
        // A new decision: board.decision is its class, or ERBF_UNKNOWN, for your own code to act on.
    }
}
