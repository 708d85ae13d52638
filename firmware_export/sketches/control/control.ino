// Drives a hand from EMG. Each decision prints a line such as "fist 131", or "- 0" for no action, and sets the speed on
// SPEED_PIN. A further line tells of each change in the electrodes or in how the band sits.

#define ERBF_NO_LEARNING // The model then stays in flash, and needs far less RAM.
#include <@NAME@.h>
#include <erbf_sampling.h>

const uint8_t SPEED_PIN = ERBF_SPEED_PIN; // 9, but on an ESP32 18, on an S3 21, and on a C3 10

erbf_t classifier;

// Change this to read other pins or another sensor, in the units that you recorded. It may return float.
int32_t readChannel(uint8_t channel) {
    static_assert(!erbf_reads_pin(SPEED_PIN), "SPEED_PIN is one of the model's inputs. Choose another.");
    return erbf_read_pin(channel);
}

// Change this to move your motors. `action` is a class, or ERBF_NO_ACTION to hold still.
void drive(int action, uint8_t speed) {
    char name[24];
    analogWrite(SPEED_PIN, speed);
    Serial.print(erbf_class_name(&classifier, action, name, sizeof name) ? name : "-");
    Serial.print(' ');
    Serial.println((long)speed);
}

void tellOfElectrodes() {
    static uint32_t told = 0;
    const uint32_t faults = erbf_faults(&classifier);
    for (uint8_t channel = 0; faults != told && channel < 32; channel++) {
        if ((faults ^ told) >> channel & 1) {
            Serial.print(faults >> channel & 1 ? F("Check electrode ") : F("Back: electrode "));
            Serial.println(channel + 1L);
        }
    }
    told = faults;
}

void tellOfBand() {
    static int turn = 0;
    static bool mirrored = false;
    if (turn != erbf_turn(&classifier) || mirrored != erbf_mirrored(&classifier)) {
        turn = erbf_turn(&classifier);
        mirrored = erbf_mirrored(&classifier);
        Serial.print(mirrored ? F("Band the other way up. ") : F(""));
        Serial.print(F("Turned by quarters of an electrode: "));
        Serial.println((long)turn);
    }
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
    erbf_predict(&classifier);
    drive(erbf_action(&classifier), erbf_speed(&classifier));
    tellOfElectrodes();
    tellOfBand();
}
