/* The port of an ATmega at 16 MHz, after the ATmega328P and ATmega2560 data sheets, which agree on all that is
 * used here. Serial is USART0, storage is the EEPROM, and the sensor is the ADC pins from A0 up.
 *
 * The board first defines UART_VECTOR and adc_select(channel). */
#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "model.h"

#define INBOX_BYTES 64
#define FRAMES_BUILT_IN (ERBF_CHANNELS <= ADC_CHANNELS)
#include "common/banks.h"
#include "common/frames.h"
#include "common/inbox.h"

void port_init(void) {
    MCUSR = 0; /* A bootloader may have left the watchdog running. */
    wdt_disable();
    UCSR0A = _BV(U2X0);
    UBRR0 = 16; /* 117,647 baud: the nearest that 16 MHz allows, and what the board's USB chip uses */
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXCIE0) | _BV(RXEN0) | _BV(TXEN0);
    SMCR = _BV(SE); /* Sleep is "idle", in which the UART, the timer and the ADC go on. */
    sei();
}

ISR(UART_VECTOR) {
    uint8_t byte = UDR0;
    if (!inbox_full()) {
        inbox_put(byte);
    }
}

int port_read(void) {
    return inbox_take();
}

void port_write(uint8_t byte) {
    while (!(UCSR0A & _BV(UDRE0))) {
    }
    UDR0 = byte;
}

/* The instruction after SEI always runs before an interrupt, so none is missed between the test and the sleep. */
void port_idle(void) {
    cli();
    if (inbox_empty() && frames_empty()) {
        __asm__ volatile("sei\n\tsleep" ::: "memory");
    }
    sei();
}

static void *eeprom_address(uint8_t bank, uint32_t offset) {
    return (void *)(uint16_t)bank_offset(bank, offset);
}

/* EEPROM needs no erasing. */
bool port_bank_erase(uint8_t bank) {
    return bank < 2;
}

/* A byte takes 3.4 ms and wears its cell, so only those that differ are written. */
bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    eeprom_update_block(data, eeprom_address(bank, offset), size);
    return true;
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    if (!bank_holds(bank, offset, size)) {
        return false;
    }
    eeprom_read_block(data, eeprom_address(bank, offset), size);
    return true;
}

#if HAS_SENSOR
static volatile uint16_t ticks_per_frame, ticks_left;
static volatile bool sampling;

#if OWN_SENSOR
static bool sensor_on(uint32_t period_us) {
    return period_us > 0;
}

/* Interrupts are let in, so that a slow sensor loses no serial byte. */
static inline void begin_frame(void) {
    sei();
    frames_sample();
    cli();
    sampling = false;
}
#else
static volatile uint8_t adc_channel;

/* The ADC is exact to ten bits at 125 kHz, and somewhat less so at 250 kHz. A conversion takes 13 of its
 * clocks, and the interrupt that starts the next takes about one more. */
static bool sensor_on(uint32_t period_us) {
    if (period_us < 66UL * ERBF_CHANNELS) {
        return false;
    }
    ADCSRA = _BV(ADEN) | _BV(ADIF) | _BV(ADIE) | (period_us < 125UL * ERBF_CHANNELS ? 6 : 7);
    return true;
}

static inline __attribute__((always_inline)) void convert(uint8_t channel) {
    adc_channel = channel;
    adc_select(channel);
    ADCSRA |= _BV(ADSC);
}

static inline void begin_frame(void) {
    convert(0);
}

ISR(ADC_vect) {
    uint8_t channel = adc_channel;
    frames_put(channel, ADC);
    if (channel + 1 < ERBF_CHANNELS) {
        convert((uint8_t)(channel + 1));
    } else {
        frames_commit();
        sampling = false;
    }
}
#endif

ISR(TIMER1_COMPA_vect) {
    if (--ticks_left) {
        return;
    }
    ticks_left = ticks_per_frame;
    if (sampling) { /* The last frame is still being read. */
        frames_miss();
        return;
    }
    sampling = true;
    begin_frame();
}

/* Timer 1 counts half microseconds in 16 bits, so a period over 32 ms takes several ticks. */
bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    if (!frames_suit(channels, period_us) || period_us >> 30 || !sensor_on(period_us)) {
        return false;
    }
    uint16_t ticks = (uint16_t)(period_us >> 15) + 1;
    ticks_left = ticks_per_frame = ticks;
    TCCR1A = 0;
    TCCR1B = _BV(WGM12) | _BV(CS11); /* clear on match, clock / 8 */
    OCR1A = (uint16_t)(2 * period_us / ticks - 1);
    TCNT1 = 0;
    TIFR1 = _BV(OCF1A);
    TIMSK1 = _BV(OCIE1A);
    return true;
}
#else
bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    return frames_suit(channels, period_us);
}
#endif
