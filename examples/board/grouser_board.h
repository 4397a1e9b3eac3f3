/* The frames of Grouser's board link, version 1. docs/guides/hil.md describes them.
 *
 * C99 or C++, in either byte order. It allocates nothing, does no input or output, and needs only memcpy.
 * Define the three limits before including it, to fit your robot and your memory.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef GROUSER_BOARD_H
#define GROUSER_BOARD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef GROUSER_MAX_JOINTS
#define GROUSER_MAX_JOINTS 32
#endif
#ifndef GROUSER_MAX_THRUSTERS
#define GROUSER_MAX_THRUSTERS 8
#endif
#ifndef GROUSER_MAX_IMUS
#define GROUSER_MAX_IMUS 2 /* at least 1 */
#endif

#define GROUSER_VERSION 1
#define GROUSER_HELLO_BYTES 16
#define GROUSER_SENSORS_BYTES(joints, imus) (24u + 16u * (joints) + 44u * (imus))
#define GROUSER_COMMANDS_BYTES(actuators) (16u + 9u * (actuators))
#define GROUSER_MAX_SENSORS_BYTES GROUSER_SENSORS_BYTES(GROUSER_MAX_JOINTS, GROUSER_MAX_IMUS)
#define GROUSER_MAX_COMMANDS_BYTES GROUSER_COMMANDS_BYTES(GROUSER_MAX_JOINTS + GROUSER_MAX_THRUSTERS)
#define GROUSER_STUFFED_BYTES(length) ((length) + (length) / 254u + 3u)

/* Frames carry IEEE 754 numbers of both sizes. On AVR, compile with -mdouble=64. */
typedef char grouser_needs_64_bit_doubles[sizeof(double) == 8 && sizeof(float) == 4 ? 1 : -1];

enum { GROUSER_SENSORS = 1, GROUSER_COMMANDS = 2, GROUSER_HELLO = 3 };
enum { GROUSER_FLAG_TRIPPED = 1, GROUSER_FLAG_LOCKSTEP = 2 };

enum {
    GROUSER_UNUSED = 0,   /* not the board's: it is free, or follows ROS */
    GROUSER_EFFORT = 1,   /* N m or N; the only other mode of a thruster */
    GROUSER_VELOCITY = 2, /* rad/s or m/s */
    GROUSER_POSITION = 3, /* rad or m */
    GROUSER_VOLTAGE = 4,  /* V, for a joint with a DC motor */
    GROUSER_DUTY = 5      /* -1 to 1 of its supply */
};

typedef enum {
    GROUSER_OK,
    GROUSER_CORRUPT,
    GROUSER_TRUNCATED,
    GROUSER_WRONG_VERSION,
    GROUSER_TOO_LARGE /* raise the limits above */
} grouser_status;

typedef struct {
    double position; /* rad or m; a wheel's angle is never wrapped */
    float velocity;
    float effort; /* of the motor, over the last step */
} grouser_joint;

typedef struct {
    uint32_t age_us;              /* of this sample */
    float orientation[4];         /* x, y, z, w, against the world */
    float angular_velocity[3];    /* rad/s, in the sensor's frame */
    float linear_acceleration[3]; /* m/s^2, likewise; +g upwards at rest */
} grouser_imu;

typedef struct {
    uint32_t sequence;
    int64_t time_ns; /* simulated; a reset takes it back */
    uint8_t joint_count, thruster_count, imu_count, flags;
    grouser_joint joints[GROUSER_MAX_JOINTS];
    grouser_imu imus[GROUSER_MAX_IMUS];
} grouser_sensors;

typedef struct {
    uint8_t mode;
    double value;
} grouser_command;

/* Finds the frames in a serial stream. Start it at zero. */
typedef struct {
    uint8_t frame[GROUSER_MAX_SENSORS_BYTES];
    size_t length;
    uint8_t run_left, zero_follows;
} grouser_stream;

/* The CRC-32 of zlib and Ethernet. */
static inline uint32_t grouser_crc32(const uint8_t *bytes, size_t length) {
    uint32_t remainder = 0xFFFFFFFFul;
    while (length--) {
        remainder ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) remainder = (remainder >> 1) ^ (remainder & 1u ? 0xEDB88320ul : 0u);
    }
    return ~remainder;
}

static inline uint64_t grouser_take_(const uint8_t **place, int size) {
    uint64_t value = 0;
    for (int index = size; index--;) value = value << 8 | (*place)[index];
    *place += size;
    return value;
}

static inline void grouser_take_floats_(const uint8_t **place, float *values, int count) {
    while (count--) {
        uint32_t bits = (uint32_t)grouser_take_(place, 4);
        memcpy(values++, &bits, 4);
    }
}

static inline uint8_t *grouser_put_(uint8_t *place, uint64_t value, int size) {
    for (; size--; value >>= 8) *place++ = (uint8_t)value;
    return place;
}

static inline uint8_t *grouser_begin_(uint8_t *frame, uint8_t kind, uint8_t joints, uint8_t thrusters, uint32_t number) {
    const uint8_t header[8] = {'G', 'R', GROUSER_VERSION, kind, joints, thrusters, 0, 0};
    memcpy(frame, header, sizeof header);
    return grouser_put_(frame + sizeof header, number, 4);
}

static inline size_t grouser_end_(uint8_t *frame, uint8_t *place) {
    return (size_t)(grouser_put_(place, grouser_crc32(frame, (size_t)(place - frame)), 4) - frame);
}

/* Reads one datagram, or one frame from grouser_feed. On any status but GROUSER_OK, `sensors` is as it was. */
static inline grouser_status grouser_read_sensors(const uint8_t *frame, size_t length, grouser_sensors *sensors) {
    if (length < 12) return GROUSER_TRUNCATED;
    if (frame[0] != 'G' || frame[1] != 'R') return GROUSER_CORRUPT;
    if (frame[2] != GROUSER_VERSION) return GROUSER_WRONG_VERSION;
    if (frame[3] != GROUSER_SENSORS) return GROUSER_CORRUPT;
    const int joints = frame[4], thrusters = frame[5], imus = frame[6];
    if (joints > GROUSER_MAX_JOINTS || thrusters > GROUSER_MAX_THRUSTERS || imus > GROUSER_MAX_IMUS)
        return GROUSER_TOO_LARGE;
    const size_t whole = GROUSER_SENSORS_BYTES((size_t)joints, (size_t)imus);
    if (length < whole) return GROUSER_TRUNCATED;
    const uint8_t *place = frame + whole - 4;
    if (length > whole || grouser_take_(&place, 4) != grouser_crc32(frame, whole - 4)) return GROUSER_CORRUPT;

    sensors->joint_count = frame[4];
    sensors->thruster_count = frame[5];
    sensors->imu_count = frame[6];
    sensors->flags = frame[7];
    place = frame + 8;
    sensors->sequence = (uint32_t)grouser_take_(&place, 4);
    sensors->time_ns = (int64_t)grouser_take_(&place, 8);
    for (grouser_joint *joint = sensors->joints; joint < sensors->joints + joints; joint++) {
        uint64_t bits = grouser_take_(&place, 8);
        memcpy(&joint->position, &bits, 8);
        grouser_take_floats_(&place, &joint->velocity, 1);
        grouser_take_floats_(&place, &joint->effort, 1);
    }
    for (grouser_imu *imu = sensors->imus; imu < sensors->imus + imus; imu++) {
        imu->age_us = (uint32_t)grouser_take_(&place, 4);
        grouser_take_floats_(&place, imu->orientation, 4);
        grouser_take_floats_(&place, imu->angular_velocity, 3);
        grouser_take_floats_(&place, imu->linear_acceleration, 3);
    }
    return GROUSER_OK;
}

/* Asks for sensor frames. Send it at the start, and whenever none has come for 100 ms. Returns its length. */
static inline size_t grouser_write_hello(uint8_t *frame) {
    return grouser_end_(frame, grouser_begin_(frame, GROUSER_HELLO, 0, 0, 0));
}

/* The answer to `sensors`: a command for each of its joints, then for each thruster. Returns its length. */
static inline size_t grouser_write_commands(uint8_t *frame, const grouser_sensors *sensors,
                                            const grouser_command *commands) {
    uint8_t *place =
        grouser_begin_(frame, GROUSER_COMMANDS, sensors->joint_count, sensors->thruster_count, sensors->sequence);
    for (int index = 0; index < sensors->joint_count + sensors->thruster_count; index++) {
        uint64_t bits;
        memcpy(&bits, &commands[index].value, 8);
        *place++ = commands[index].mode;
        place = grouser_put_(place, bits, 8);
    }
    return grouser_end_(frame, place);
}

/* A frame as it goes on a serial line, which needs GROUSER_STUFFED_BYTES(length) of room. Returns its length. */
static inline size_t grouser_stuff(const uint8_t *frame, size_t length, uint8_t *line) {
    size_t code_place = 1, place = 2;
    line[0] = 0;
    for (size_t index = 0; index < length; index++) {
        if (frame[index]) line[place++] = frame[index];
        if (!frame[index] || place - code_place == 255) {
            line[code_place] = (uint8_t)(place - code_place);
            code_place = place++;
        }
    }
    line[code_place] = (uint8_t)(place - code_place);
    line[place] = 0;
    return place + 1;
}

/* Takes one byte from a serial line. When that ends a frame, returns its length: read stream->frame before the next
 * byte. Otherwise returns 0. What does not fit is cut off, so that grouser_read_sensors can say why. */
static inline size_t grouser_feed(grouser_stream *stream, uint8_t byte) {
    if (!byte) {
        size_t length = stream->length;
        stream->length = stream->run_left = stream->zero_follows = 0;
        return length;
    }
    int keeps = stream->run_left || stream->zero_follows;
    if (keeps && stream->length < sizeof stream->frame) stream->frame[stream->length++] = stream->run_left ? byte : 0;
    if (stream->run_left) {
        stream->run_left--;
    } else {
        stream->run_left = (uint8_t)(byte - 1);
        stream->zero_follows = byte != 255;
    }
    return 0;
}

#endif
