# A quadruped that stands before three low steps, until joint_commands moves its legs or cmd_vel makes it trot.
terrain: {model: rigid, size: [20, 20], friction: 0.9}

robots:
  - name: quadruped
    description: package://grouser/urdf/quadruped.urdf.xacro
    hold: true
    joints:
      front_left_thigh_joint: &thigh {position: 0.7}
      front_right_thigh_joint: *thigh
      rear_left_thigh_joint: *thigh
      rear_right_thigh_joint: *thigh
      front_left_shin_joint: &shin {position: -1.4}
      front_right_shin_joint: *shin
      rear_left_shin_joint: *shin
      rear_right_shin_joint: *shin
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}

objects:
  - {name: step_1, box: [0.3, 1.2, 0.06], position: [1.5, 0], colour: &slate [0.27, 0.38, 0.50]}
  - {name: step_2, box: [0.3, 1.2, 0.12], position: [1.8, 0], colour: *slate}
  - {name: step_3, box: [1.0, 1.2, 0.18], position: [2.45, 0], colour: *slate}
  - {name: ball, sphere: 0.11, mass: 0.4, position: [0.1, 0.9], colour: [0.22, 0.45, 0.85]}

plugins:  # idle until it is used
  - controller: package://grouser/examples/plugins/trot.py
    robot: quadruped
    joints: [
      front_left_hip_joint, front_left_thigh_joint, front_left_shin_joint,
      front_right_hip_joint, front_right_thigh_joint, front_right_shin_joint,
      rear_left_hip_joint, rear_left_thigh_joint, rear_left_shin_joint,
      rear_right_hip_joint, rear_right_thigh_joint, rear_right_shin_joint,
    ]
