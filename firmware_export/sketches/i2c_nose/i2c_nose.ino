// Watches gas sensors over I2C all night, and prints the name of each sniff, or "?" for an unknown odour.
//
// Here they are on ADS1115 converters, four to each, at addresses 0x48 and up. For another sensor, change readChannel.
// It may block for as long as the sensor needs. With a BME688, for example, run the whole heater cycle when channel 0
// is asked for, keep its resistances in an array, and return one for each channel.

#define ERBF_NO_LEARNING // The model then stays in flash, and needs far less RAM.
#include <@NAME@.h>
#include <Wire.h>
#include <erbf_sampling.h>

const uint8_t FIRST_ADDRESS = 0x48, RESULT_REGISTER = 0, CONFIG_REGISTER = 1;
const uint16_t CONVERT_ONCE = 0xC183; // Input 0 against ground, 6.144 V at full scale, 128 a second.

erbf_t classifier;
bool answered = true;

// In the units that you recorded. It may return float.
int32_t readChannel(uint8_t channel) {
    const uint8_t address = FIRST_ADDRESS + channel / 4;
    const uint16_t config = CONVERT_ONCE | (channel % 4) << 12;
    Wire.beginTransmission(address);
    Wire.write(CONFIG_REGISTER);
    Wire.write(highByte(config));
    Wire.write(lowByte(config));
    Wire.endTransmission();
    delay(10);
    Wire.beginTransmission(address);
    Wire.write(RESULT_REGISTER);
    if (Wire.endTransmission() != 0 || Wire.requestFrom(address, (uint8_t)2) != 2) {
        answered = false;
        return 0;
    }
    const uint8_t high = Wire.read();
    return (int16_t)word(high, Wire.read());
}

void setup() {
    Serial.begin(115200);
    Wire.begin();
    erbf_init(&classifier);
}

void loop() {
    const bool complete = erbf_sense(&classifier, readChannel);
    if (!answered) {
        Serial.println(F("A sensor does not answer"));
        erbf_skip_gap(&classifier);
        answered = true;
    } else if (complete) {
        erbf_print_class(&classifier, erbf_predict(&classifier));
    }
}
