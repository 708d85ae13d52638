// Classifies the analog pins and speaks the edge-rbf protocol, so that `edge-rbf live`, `teach`, `pull` and
// `verify` work with this board. The folder holds its own copy of the model, and needs no library.

#include "link_protocol.h"
#include "sampling.h"

#include "port.h" // after the core's headers

erbf_link_t board;

// Make this false if readSample cannot run in an interrupt, as with I2C.
extern const bool SAMPLE_ON_TIMER = true;

#ifdef OWN_SENSOR // from `edge-rbf flash --sensor-code`
extern "C" {
#include "sensor.h"
}

erbf_sample_t readSample(uint8_t channel) {
    static int32_t frame[ERBF_CHANNELS];
    static uint32_t index;
    if (channel == 0) {
        sensor_read(frame, ERBF_CHANNELS, index);
        index = index == UINT32_C(0xFFFFFFFF) ? 1 : index + 1; // 0 means the start.
    }
    const int32_t most = ERBF_SAMPLE_BYTES == 2 ? 32767 : ERBF_INT32_MAX, value = frame[channel];
    return (erbf_sample_t)(value > most ? most : value < -most - 1 ? -most - 1 : value);
}
#elif !LINK_SENSES // With no rate, its frames come from a host.
erbf_sample_t readSample(uint8_t) {
    return 0;
}
#else
// Change this to read other pins or another sensor, in the units that you recorded.
erbf_sample_t readSample(uint8_t channel) {
    return ERBF_FROM_READING(channel, erbf_read_pin(channel));
}
#endif

void setup() {
    port_init();
    erbf_link_start(&board);
}

void loop() {
    if (erbf_link_poll(&board)) {
        // A new decision: board.decision is its class, or ERBF_UNKNOWN, for your own code to act on.
    }
}
