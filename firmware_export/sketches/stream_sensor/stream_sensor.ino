// Prints the analog pins at a steady rate, one frame a line. It needs no model: record with it, then train.
//
//     edge-rbf record --help
//
// 115,200 baud carries about 2,200 readings a second, so keep CHANNELS * RATE_HZ below that.

const uint8_t CHANNELS = 2;
const uint32_t RATE_HZ = 200;

// Change this to read other pins or another sensor.
int32_t readChannel(uint8_t channel) {
#if defined(CONFIG_IDF_TARGET_ESP32) // Its modules do not bring out the ADC's channels 1 and 2.
    static const uint8_t pins[] = {36, 39, 34, 35, 32, 33, 25, 26};
    return channel < sizeof pins ? analogRead(pins[channel]) : 0;
#elif defined(ESP32)
    return analogRead(analogInputToDigitalPin(channel));
#else
    return analogRead(A0 + channel);
#endif
}

uint32_t due;

void setup() {
    Serial.begin(115200);
    due = micros();
}

void loop() {
    if ((int32_t)(micros() - due) < 0) {
        return;
    }
    due += 1000000UL / RATE_HZ;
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
