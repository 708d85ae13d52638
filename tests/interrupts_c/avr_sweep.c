/* For simavr: a timer interrupts each call of the main loop at every cycle in turn, and pushes two hops of frames.
 * The outcome must be that of pushing them just before the call or just after it. Prints "TRIALS WRONG". */
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdio.h>
#include <string.h>

#include "model.h"

enum { PREDICT, LEARN, RESTART, GAP, CALLS };
enum { BEFORE = 0, AFTER = 30000 }; /* cycles */

typedef struct {
    int result, later;
    uint32_t novelty, later_novelty;
    erbf_memory_t memory;
} outcome_t;

static erbf_t state, start;
static volatile bool pushed;

static void push(int count, int level) {
    for (int i = 0; i < count; i++) {
        const erbf_sample_t frame[2] = {(erbf_sample_t)level, (erbf_sample_t)(90 - level)};
        (void)erbf_push(&state, frame);
    }
}

static void interrupt(void) {
    push(ERBF_HOP, 20);
    push(ERBF_HOP, 70);
    pushed = true;
}

ISR(TIMER1_COMPA_vect) {
    TCCR1B = 0;
    interrupt();
}

static __attribute__((noinline)) int call(uint8_t which) {
    if (which == RESTART) {
        erbf_restart(&state);
    } else if (which == GAP) {
        erbf_skip_gap(&state);
    }
    return which == PREDICT ? erbf_predict(&state) : which == LEARN ? erbf_learn(&state, 0) : 0;
}

/* True if the interrupt came before the call had returned. */
static bool trial(uint8_t which, uint16_t cycle, outcome_t *outcome) {
    state = start;
    pushed = false;
    if (cycle == BEFORE) {
        interrupt();
    } else if (cycle != AFTER) {
        TCNT1 = 0;
        OCR1A = cycle;
        TCCR1B = _BV(CS10);
    }
    outcome->result = call(which);
    cli();
    TCCR1B = 0;
    TIFR1 = _BV(OCF1A);
    const bool within = pushed;
    sei();
    if (!within) {
        interrupt();
    }
    outcome->novelty = erbf_novelty(&state);
    outcome->memory = state.memory;
    push(ERBF_WINDOW - ERBF_HOP, 45); /* so that a window follows only if the front end went on */
    outcome->later = erbf_predict(&state);
    outcome->later_novelty = erbf_novelty(&state);
    return within;
}

int main(void) {
    static outcome_t before, after, outcome;
    uint16_t trials = 0, wrong = 0;
    char line[16];
    TIMSK1 = _BV(OCIE1A);
    sei();
    erbf_init(&state);
    push(ERBF_WINDOW, 30);
    (void)erbf_predict(&state);
    push(ERBF_HOP, 50);
    start = state;
    for (uint8_t which = 0; which < CALLS; which++) {
        trial(which, BEFORE, &before);
        trial(which, AFTER, &after);
        wrong += !memcmp(&before, &after, sizeof before); /* If order made no difference, this would test nothing. */
        for (uint16_t cycle = 1; trial(which, cycle, &outcome); cycle++) {
            trials++;
            wrong += memcmp(&outcome, &before, sizeof outcome) && memcmp(&outcome, &after, sizeof outcome);
        }
    }
    UCSR0B = _BV(TXEN0);
    sprintf(line, "%u %u\n", trials, wrong);
    for (const char *letter = line; *letter; letter++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = (uint8_t)*letter;
    }
    cli();
    sleep_mode(); /* simavr then ends. */
}
