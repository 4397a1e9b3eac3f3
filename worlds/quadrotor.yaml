# A quadrotor on its pad, before a gate. It hovers with its rotors at 452.1 rad/s, the front left and rear right ones
# turning backwards. Its controller takes off, follows cmd_vel, flies through the gate and lands.
terrain: {model: rigid, size: [30, 30]}

robots:
  - name: quadrotor
    description: package://grouser/urdf/quadrotor.urdf.xacro
    position: [0, 0, 0.08]
    links:
      body_link: {drag: {area: 0.03, angular: 0.002}}
    rotors:
      - {joint: front_left_rotor_joint, thrust_coefficient: -1.2e-5, torque_coefficient: 2.0e-7}
      - {joint: front_right_rotor_joint, thrust_coefficient: 1.2e-5, torque_coefficient: 2.0e-7}
      - {joint: rear_left_rotor_joint, thrust_coefficient: 1.2e-5, torque_coefficient: 2.0e-7}
      - {joint: rear_right_rotor_joint, thrust_coefficient: -1.2e-5, torque_coefficient: 2.0e-7}
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}

objects:
  - {name: pad, box: [0.8, 0.8, 0.01], position: [0, 0], colour: &slate [0.27, 0.38, 0.50]}
  - {name: left_post, box: [0.08, 0.08, 1.6], position: [3, 0.8], colour: &orange [0.95, 0.40, 0.08]}
  - {name: right_post, box: [0.08, 0.08, 1.6], position: [3, -0.8], colour: *orange}
  - {name: lintel, box: [0.08, 1.68, 0.08], position: [3, 0, 1.64], colour: *orange}

plugins:  # idle until it is used
  - controller: package://grouser/examples/plugins/fly.py
    robot: quadrotor
    rotors: [front_left_rotor_joint, front_right_rotor_joint, rear_left_rotor_joint, rear_right_rotor_joint]
    posts: [left_post, right_post]
