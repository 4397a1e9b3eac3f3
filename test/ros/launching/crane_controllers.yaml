/r1/controller_manager:
  ros__parameters:
    update_rate: 250
    slew_controller: {type: joint_trajectory_controller/JointTrajectoryController}
    lift_controller: {type: joint_trajectory_controller/JointTrajectoryController}
    lamp_controller: {type: gpio_controllers/GpioCommandController}
    imu_broadcaster: {type: imu_sensor_broadcaster/IMUSensorBroadcaster}
    load_broadcaster: {type: force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster}

/r1/slew_controller:
  ros__parameters: {joints: [slew], command_interfaces: [position], state_interfaces: [position, velocity]}

# A closed loop, so that any state that the manager read late would change the motion.
/r1/lift_controller:
  ros__parameters:
    joints: [lift]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    gains: {lift: {p: 300.0, i: 300.0, d: 12.0}}

/r1/lamp_controller:
  ros__parameters:
    gpios: [lamp]
    command_interfaces: {lamp: {interfaces: [level]}}
    state_interfaces: {lamp: {interfaces: [level]}}

/r1/imu_broadcaster:
  ros__parameters: {sensor_name: imu, frame_id: mast}

/r1/load_broadcaster:
  ros__parameters: {sensor_name: load, frame_id: mast}
