/* Balances the cart-pole of the world `pendulum_board`, from another process, until it is killed.
 *
 *     cc -O2 -o balance balance.c
 *     ./balance udp 127.0.0.1 9870
 *     ./balance serial /tmp/pendulum
 *
 * `control` and `answer` would be the same on a microcontroller. The rest is POSIX.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "grouser_board.h"

enum { CART, POLE, JOINTS }; /* the moving joints, in the order of the URDF */
enum { HELLO_MS = 100 };

static int port, is_serial;

static void fail(const char *what, const char *why) {
    fprintf(stderr, "balance: %s: %s\n", what, why);
    exit(1);
}

/* A linear-quadratic regulator about the upright, with weights of 100 on both positions and 1 on all else. */
static void control(const grouser_sensors *sensors, grouser_command *commands) {
    const grouser_joint *cart = &sensors->joints[CART], *pole = &sensors->joints[POLE];
    commands[CART].mode = GROUSER_EFFORT;
    commands[CART].value = 10.0 * cart->position + 9.8 * cart->velocity + 59.6 * pole->position + 13.2 * pole->velocity;
    commands[POLE].mode = GROUSER_UNUSED;
}

static void send_frame(const uint8_t *frame, size_t length) {
    uint8_t line[GROUSER_STUFFED_BYTES(GROUSER_MAX_COMMANDS_BYTES)];
    ssize_t sent = is_serial ? write(port, line, grouser_stuff(frame, length, line)) : write(port, frame, length);
    if (sent < 0 && errno != ECONNREFUSED) fail("write", strerror(errno)); /* refused: the simulator is not up yet */
}

static void answer(const uint8_t *frame, size_t length) {
    static grouser_sensors sensors;
    static grouser_command commands[JOINTS];
    const uint32_t last_sequence = sensors.sequence;
    const int64_t last_time = sensors.time_ns;
    if (grouser_read_sensors(frame, length, &sensors) != GROUSER_OK) return;
    if (sensors.joint_count != JOINTS || sensors.thruster_count) fail("the robot", "it is not a cart-pole");
    /* A hello can bring a frame a second time. A controller with a memory must not count it twice. */
    if (sensors.sequence != last_sequence || sensors.time_ns != last_time) control(&sensors, commands);
    uint8_t reply[GROUSER_COMMANDS_BYTES(JOINTS)];
    send_frame(reply, grouser_write_commands(reply, &sensors, commands));
}

static int open_udp(const char *host, const char *service) {
    struct addrinfo wanted = {.ai_socktype = SOCK_DGRAM}, *found;
    int problem = getaddrinfo(host, service, &wanted, &found);
    if (problem) fail(host, gai_strerror(problem));
    int descriptor = socket(found->ai_family, found->ai_socktype, found->ai_protocol);
    if (descriptor < 0 || connect(descriptor, found->ai_addr, found->ai_addrlen)) fail(host, strerror(errno));
    freeaddrinfo(found);
    return descriptor;
}

/* Raw bytes, at the baud rate that the device has: `stty -F DEVICE 921600` sets it. */
static int open_serial(const char *path) {
    struct termios settings;
    int descriptor = open(path, O_RDWR | O_NOCTTY);
    if (descriptor < 0 || tcgetattr(descriptor, &settings)) fail(path, strerror(errno));
    settings.c_iflag = settings.c_oflag = settings.c_lflag = 0;
    settings.c_cflag = (settings.c_cflag & ~(tcflag_t)(CSIZE | PARENB | CSTOPB)) | CS8 | CREAD | CLOCAL;
    settings.c_cc[VMIN] = 1;
    settings.c_cc[VTIME] = 0;
    if (tcsetattr(descriptor, TCSANOW, &settings) || tcflush(descriptor, TCIFLUSH)) fail(path, strerror(errno));
    return descriptor;
}

int main(int count, char **arguments) {
    is_serial = count == 3 && !strcmp(arguments[1], "serial");
    if (!is_serial && (count != 4 || strcmp(arguments[1], "udp")))
        fail("usage", "balance udp HOST PORT, or balance serial DEVICE");
    port = is_serial ? open_serial(arguments[2]) : open_udp(arguments[2], arguments[3]);

    static grouser_stream stream;
    uint8_t bytes[GROUSER_MAX_SENSORS_BYTES];
    struct pollfd input = {.fd = port, .events = POLLIN};
    send_frame(bytes, grouser_write_hello(bytes));
    for (;;) {
        if (poll(&input, 1, HELLO_MS) <= 0) {
            send_frame(bytes, grouser_write_hello(bytes));
            continue;
        }
        ssize_t length = read(port, bytes, sizeof bytes);
        if (!is_serial) {
            if (length > 0) answer(bytes, (size_t)length);
            continue;
        }
        if (length <= 0) fail(arguments[2], "the other end has closed");
        for (ssize_t index = 0; index < length; index++) {
            size_t frame_length = grouser_feed(&stream, bytes[index]);
            if (frame_length) answer(stream.frame, frame_length);
        }
    }
}
