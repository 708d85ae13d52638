/* What the firmware needs from a board. Each folder here implements all of it in port.c. */
#ifndef PORT_H
#define PORT_H

#include <stdbool.h>
#include <stdint.h>

/* Mbed, which the Nano 33 BLE's core is built on, has its own functions of these names. So include this file
 * after Arduino.h or mbed.h. */
#if defined(ARDUINO) || defined(__MBED__)
#define port_init erbf_port_init
#define port_read erbf_port_read
#define port_write erbf_port_write
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Sets up the clock, the pins and the serial port (115,200 baud, 8N1). */
void port_init(void);

/* The next received byte, or -1. At least 64 bytes are buffered while the firmware is busy. */
int port_read(void);

/* Sends one byte, and waits only if there is no room for it. */
void port_write(uint8_t byte);

/* Sleeps until a byte or a frame may have arrived. It returns at once if one is waiting. */
void port_idle(void);

/* Storage is two banks, 0 and 1, that are erased apart from each other. Offsets and sizes are multiples
 * of four, and a byte is written once between erases. An erased bank may hold anything, as EEPROM does.
 * A bank size of 0 means that the board has no storage. */
uint32_t port_bank_bytes(void);
bool port_bank_erase(uint8_t bank);
bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size);
bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size);

/* Starts sampling the board's own sensor, one frame every `period_us`. False if it has none that fits.
 * It is called once. */
bool port_sensor_start(uint8_t channels, uint32_t period_us);

/* A gap means that the queue overflowed or a frame was missed. */
enum { PORT_NO_FRAME, PORT_FRAME, PORT_FRAME_AFTER_GAP };

/* Takes the oldest waiting frame, as raw counts, and returns one of those three. */
uint8_t port_sensor_read(int32_t *frame);

#ifdef __cplusplus
}
#endif

#endif
