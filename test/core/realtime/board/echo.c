/* Answers each sensor frame on a serial stream with commands that hold what it read, or with one byte of status. */
#include <stdio.h>

#include "grouser_board.h"

int main(void) {
    static grouser_stream stream;
    static grouser_sensors sensors;
    static grouser_command commands[GROUSER_MAX_JOINTS + GROUSER_MAX_THRUSTERS];
    uint8_t frame[GROUSER_MAX_COMMANDS_BYTES], line[GROUSER_STUFFED_BYTES(GROUSER_MAX_COMMANDS_BYTES)];
    fwrite(line, 1, grouser_stuff(frame, grouser_write_hello(frame), line), stdout);
    for (int byte; (byte = getchar()) != EOF;) {
        size_t length = grouser_feed(&stream, (uint8_t)byte);
        if (!length) continue;
        frame[0] = (uint8_t)grouser_read_sensors(stream.frame, length, &sensors);
        length = 1;
        if (frame[0] == GROUSER_OK) {
            double values[3 * GROUSER_MAX_JOINTS + 11 * GROUSER_MAX_IMUS + 1];
            size_t count = 0;
            values[count++] = (double)sensors.time_ns;
            for (grouser_joint *joint = sensors.joints; joint < sensors.joints + sensors.joint_count; joint++) {
                values[count++] = joint->position;
                values[count++] = joint->velocity;
                values[count++] = joint->effort;
            }
            for (grouser_imu *imu = sensors.imus; imu < sensors.imus + sensors.imu_count; imu++) {
                values[count++] = imu->age_us;
                for (int part = 0; part < 4; part++) values[count++] = imu->orientation[part];
                for (int part = 0; part < 3; part++) values[count++] = imu->angular_velocity[part];
                for (int part = 0; part < 3; part++) values[count++] = imu->linear_acceleration[part];
            }
            for (size_t index = 0; index < (size_t)sensors.joint_count + sensors.thruster_count; index++) {
                commands[index].mode = (uint8_t)(1 + index % 5);
                commands[index].value = values[(sensors.sequence % count + index) % count];
            }
            length = grouser_write_commands(frame, &sensors, commands);
        }
        fwrite(line, 1, grouser_stuff(frame, length, line), stdout);
    }
    return 0;
}
