// Reads the analog pins at the model's rate, and prints each decision: a class, or "?" for unknown.

#define ERBF_NO_LEARNING // The model then stays in flash, and needs far less RAM.
#include <@NAME@.h>
#include <erbf_sampling.h>

erbf_t classifier;

// Change this to read other pins or another sensor, in the units that you recorded. It may return float.
int32_t readChannel(uint8_t channel) {
    return erbf_read_pin(channel);
}

void setup() {
    Serial.begin(115200);
    erbf_init(&classifier);
    erbf_start_timer(readChannel); // Remove this if readChannel cannot run in an interrupt, as with I2C.
}

void loop() {
    if (!erbf_sense(&classifier, readChannel)) {
        return;
    }
    erbf_print_class(&classifier, erbf_predict(&classifier));
}
