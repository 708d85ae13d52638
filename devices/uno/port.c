/* Arduino Uno and Nano. An Uno has the pins A0 to A5; a Nano also has A6 and A7. */
#include "port.h"

#include <avr/io.h>

#define UART_VECTOR USART_RX_vect

static inline void adc_select(uint8_t channel) {
    ADMUX = _BV(REFS0) | channel; /* against AVcc */
}

#include "common/avr.h"
