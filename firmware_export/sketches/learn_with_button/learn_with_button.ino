// Classifies, and learns with one button between BUTTON_PIN and ground.
//
//   Tap it to choose a class. After the last one comes a new class.
//   Hold it to teach the chosen class. Letting go saves the lesson.

#include <@NAME@.h>
#include <erbf_sampling.h>
#include <erbf_storage.h>

const uint8_t BUTTON_PIN = ERBF_BUTTON_PIN; // 2, but on an ESP32 4, and on an S3 or C3 the BOOT button
const uint16_t BOUNCE_MS = 30;
const uint16_t HOLD_MS = 600;

erbf_t classifier;
int chosen = 0;
bool teaching = false, learned = false;

// Change this to read other pins or another sensor, in the units that you recorded. It may return float.
int32_t readChannel(uint8_t channel) {
    static_assert(!erbf_reads_pin(BUTTON_PIN), "BUTTON_PIN is one of the model's inputs. Choose another.");
    return erbf_read_pin(channel);
}

void chooseNext() {
    chosen = (chosen + 1) % (erbf_class_count(&classifier) + 1);
    Serial.print(F("Chosen: "));
    if (chosen < erbf_class_count(&classifier)) {
        erbf_print_class(&classifier, chosen);
    } else {
        Serial.println(F("a new class"));
    }
}

void beginLesson() {
    // A new class takes the first of the names n1, n2 and so on that is free.
    for (char name[] = "n1"; chosen == erbf_class_count(&classifier); name[1]++) {
        if (erbf_add_class(&classifier, name) < 0) {
            Serial.println(F("No room for another class"));
            return;
        }
    }
    teaching = true;
    learned = false;
}

void endLesson() {
    teaching = false;
    const bool kept = erbf_finish(&classifier);
    if (kept && !learned) {
        Serial.println(F("Nothing was learned: hold it until it says Learning"));
    } else if (kept) {
        Serial.println(erbf_save(&classifier, &erbf_eeprom) ? F("Saved") : F("Learned, but not saved"));
    } else if (erbf_broken_channel(&classifier) >= 0) {
        Serial.print(F("Refused: check channel "));
        Serial.println(erbf_broken_channel(&classifier));
    } else {
        Serial.println(F("Refused: too unlike that class"));
    }
}

void watchButton() {
    static uint32_t changed = 0;
    static bool down = false, held = false;
    const bool pressed = digitalRead(BUTTON_PIN) == LOW;
    const uint32_t elapsed = millis() - changed;
    if (pressed != down && elapsed > BOUNCE_MS) {
        changed += elapsed;
        down = pressed;
        if (teaching) {
            endLesson();
        }
        if (!down && !held) {
            chooseNext();
        }
        held = false;
    } else if (down && !held && elapsed > HOLD_MS) {
        held = true;
        beginLesson();
    }
}

void setup() {
    Serial.begin(115200);
    pinMode(BUTTON_PIN, INPUT_PULLUP);
    erbf_init(&classifier);
    erbf_load(&classifier, &erbf_eeprom);
    erbf_start_timer(readChannel); // Remove this if readChannel cannot run in an interrupt, as with I2C.
}

void loop() {
    watchButton();
    if (!erbf_sense(&classifier, readChannel)) {
        return;
    }
    if (teaching) {
        const bool taken = erbf_learn(&classifier, chosen);
        learned = learned || taken;
        Serial.println(taken ? F("Learning") : F("Too strong to learn"));
    } else {
        erbf_print_class(&classifier, erbf_predict(&classifier));
    }
}
