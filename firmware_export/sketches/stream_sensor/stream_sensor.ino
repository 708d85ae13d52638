// Prints the analog pins at a steady rate, one frame a line. It needs no model: record with it, then train.
//
//     edge-rbf record --help
//
// A reading takes about 52 bits, so keep CHANNELS * RATE_HZ * 52 below BAUD. Native USB has no such limit.

#if defined(USE_TINYUSB) // Serial is then a library's.
#include <Adafruit_TinyUSB.h>
#endif

const uint8_t CHANNELS = 2;
const float RATE_HZ = 200;
const uint32_t BAUD = 115200; // If it is not 115200, give it to `edge-rbf record --baud`.

// Change this to read other pins or another sensor.
int32_t readChannel(uint8_t channel) {
#if defined(CONFIG_IDF_TARGET_ESP32) // Its modules have no A1 or A2.
    const uint8_t pins[] = {36, 39, 34, 35, 32, 33, 25, 26};
#elif defined(ARDUINO_RASPBERRY_PI_PICO) || defined(ARDUINO_RASPBERRY_PI_PICO_W) || defined(ARDUINO_RASPBERRY_PI_PICO_2)
    const uint8_t pins[] = {A0, A1, A2};
#elif defined(ESP32) || defined(TEENSYDUINO) // Their pins are not numbered in a row.
    const uint8_t pins[] = {A0, A1};
#else
#if defined(NUM_ANALOG_INPUTS) && !defined(__AVR__)
    uint8_t pins[NUM_ANALOG_INPUTS];
#else
    uint8_t pins[16];
#endif
    pins[channel] = (uint8_t)(A0 + channel);
#endif
    static_assert(CHANNELS <= sizeof pins, "List an analog pin for each channel, in the lines above.");
    return analogRead(pins[channel]);
}

uint32_t due;

void setup() {
    Serial.begin(BAUD);
    due = micros();
}

void loop() {
    (void)Serial.read(); // Over USB, bytes that are never read would block whoever sends them.
    if ((int32_t)(micros() - due) < 0) {
        return;
    }
    due += (uint32_t)(1e6 / RATE_HZ + 0.5);
    if ((int32_t)(micros() - due) > 100000L) {
        due = micros(); // After a stall, do not rush to catch up.
    }

    // Read first and print afterwards, so that the channels are taken close together.
    int32_t frame[CHANNELS];
    for (uint8_t channel = 0; channel < CHANNELS; channel++) {
        frame[channel] = readChannel(channel);
    }
    for (uint8_t channel = 0; channel < CHANNELS; channel++) {
        if (channel) {
            Serial.print(',');
        }
        Serial.print(frame[channel]);
    }
    Serial.println();
}
