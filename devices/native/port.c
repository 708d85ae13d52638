/* The firmware as a program on the host. Its serial port is a TCP socket on the loopback address, whose
 * number it prints. EDGE_RBF_LISTEN may set that number, and EDGE_RBF_STORAGE names the file of its storage. */
#include "port.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _WIN32
#include <winsock2.h>
typedef SOCKET socket_t;
typedef int socklen_t;
static uint64_t now_us(void) {
    return GetTickCount64() * 1000;
}
static void start_sockets(void) {
    WSADATA details;
    WSAStartup(MAKEWORD(2, 2), &details);
}
#else
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>
#define INVALID_SOCKET (-1)
#define closesocket close
typedef int socket_t;
static uint64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}
static void start_sockets(void) {
    signal(SIGPIPE, SIG_IGN);
}
#endif

#include "common/banks.h"
#include "common/frames.h"

static socket_t listener, host = INVALID_SOCKET;
static char received[4096], unsent[4096];
static int received_count, received_next, unsent_count;
static FILE *banks;
static uint64_t frame_due, frame_period; /* A period of 0 means that the sensor is off. */

static void require(bool succeeded, const char *what) {
    if (succeeded) {
        return;
    }
    perror(what);
    exit(1);
}

static void switch_on(socket_t which, int level, int option) {
    int on = 1;
    setsockopt(which, level, option, (const char *)&on, sizeof on);
}

void port_init(void) {
    const char *number = getenv("EDGE_RBF_LISTEN");
    const char *storage = getenv("EDGE_RBF_STORAGE");
    banks = storage ? fopen(storage, "r+b") : tmpfile();
    require(banks != NULL, "storage");

    static struct sockaddr_in address;
    socklen_t size = sizeof address;
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons((uint16_t)(number ? atoi(number) : 0));
    start_sockets();
    listener = socket(AF_INET, SOCK_STREAM, 0);
    switch_on(listener, SOL_SOCKET, SO_REUSEADDR);
    require(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1), "listen");
    getsockname(listener, (struct sockaddr *)&address, &size);
    printf("socket://127.0.0.1:%u\n", (unsigned)ntohs(address.sin_port));
    fflush(stdout);
}

static void hang_up(void) {
    closesocket(host);
    host = INVALID_SOCKET;
}

/* With nobody connected the bytes are lost, as on a wire. */
static void flush(void) {
    for (int done = 0; done < unsent_count && host != INVALID_SOCKET;) {
        int count = (int)send(host, unsent + done, (size_t)(unsent_count - done), 0);
        if (count <= 0) {
            hang_up();
        }
        done += count;
    }
    unsent_count = 0;
}

static void receive(uint64_t wait_us) {
    if (received_next < received_count) {
        return;
    }
    flush();
    socket_t watched = host == INVALID_SOCKET ? listener : host;
    struct timeval limit = {(long)(wait_us / 1000000), (int)(wait_us % 1000000)};
    fd_set ready;
    FD_ZERO(&ready);
    FD_SET(watched, &ready);
    if (select((int)watched + 1, &ready, NULL, NULL, &limit) <= 0) {
        return;
    }
    if (host == INVALID_SOCKET) {
        host = accept(listener, NULL, NULL);
        switch_on(host, IPPROTO_TCP, TCP_NODELAY);
        return;
    }
    received_next = 0;
    received_count = (int)recv(host, received, sizeof received, 0);
    if (received_count <= 0) {
        hang_up();
    }
}

static uint64_t until_next_frame_us(void) {
    if (!frame_period) {
        return 60000000;
    }
    uint64_t now = now_us();
    return now >= frame_due ? 0 : frame_due - now;
}

/* This stands in for the timer interrupt. A late frame waits its turn, so none is ever lost. */
static void sample_if_due(void) {
#if HAS_SENSOR
    if (!frames_empty() || until_next_frame_us()) {
        return;
    }
    frame_due += frame_period;
    frames_sample();
#endif
}

int port_read(void) {
    receive(0);
    sample_if_due();
    return received_next < received_count ? (uint8_t)received[received_next++] : -1;
}

void port_write(uint8_t byte) {
    if (unsent_count == (int)sizeof unsent) {
        flush();
    }
    unsent[unsent_count++] = (char)byte;
}

void port_idle(void) {
    if (frames_empty()) {
        receive(until_next_frame_us());
    }
    sample_if_due();
}

static bool seek(uint8_t bank, uint32_t offset, uint16_t size) {
    return bank_holds(bank, offset, size) && !fseek(banks, (long)bank_offset(bank, offset), SEEK_SET);
}

bool port_bank_erase(uint8_t bank) {
    if (!seek(bank, 0, 0)) {
        return false;
    }
    for (uint32_t i = 0; i < BANK_BYTES; i++) {
        putc(0xFF, banks);
    }
    return !fflush(banks) && !ferror(banks);
}

bool port_bank_write(uint8_t bank, uint32_t offset, const void *data, uint16_t size) {
    return seek(bank, offset, size) && fwrite(data, 1, size, banks) == size && !fflush(banks);
}

bool port_bank_read(uint8_t bank, uint32_t offset, void *data, uint16_t size) {
    if (!seek(bank, offset, size)) {
        return false;
    }
    for (size_t i = fread(data, 1, size, banks); i < size; i++) {
        ((uint8_t *)data)[i] = 0xFF;
    }
    return !ferror(banks);
}

bool port_sensor_start(uint8_t channels, uint32_t period_us) {
    if (!frames_suit(channels, period_us)) {
        return false;
    }
    frame_period = period_us;
    frame_due = now_us() + period_us;
    return true;
}
