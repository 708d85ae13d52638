/* The whole firmware of a board that runs a model. */
#include "link_protocol.h"
#include "port.h"

#if defined(__AVR__) /* It never returns, so it need not spend stack on saving registers. */
int main(void) __attribute__((OS_main));
#endif

int main(void) {
    static erbf_link_t link;
    port_init();
    erbf_link_start(&link);
    for (;;) {
        (void)erbf_link_poll(&link);
        port_idle();
    }
}
