# A buggy on a paved lot, with a ramp straight ahead and a slalom of cones to its left.
terrain: {model: rigid, size: [40, 40], friction: 0.9}

robots:
  - name: rover
    description: package://grouser/urdf/buggy.urdf.xacro
    drive: ackermann
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 30], noise: 0.01}

objects:
  - {name: ramp_up, box: [2.0, 1.6, 0.1], position: [8.0, 0, 0.07], rpy: [0, -0.12, 0], colour: &slate [0.27, 0.38, 0.50]}
  - {name: ramp_down, box: [2.0, 1.6, 0.1], position: [9.974, 0, 0.07], rpy: [0, 0.12, 0], colour: *slate}
  - {name: cone_1, cone: [0.13, 0.45], mass: 0.8, position: [1.5, 2.6], colour: &orange [0.95, 0.40, 0.08]}
  - {name: cone_2, cone: [0.13, 0.45], mass: 0.8, position: [4.0, 2.6], colour: *orange}
  - {name: cone_3, cone: [0.13, 0.45], mass: 0.8, position: [6.5, 2.6], colour: *orange}
  - {name: cone_4, cone: [0.13, 0.45], mass: 0.8, position: [9.0, 2.6], colour: *orange}
  - {name: north_barrier, box: [24, 0.3, 0.5], position: [4, 8], colour: &concrete [0.80, 0.79, 0.76]}
  - {name: south_barrier, box: [24, 0.3, 0.5], position: [4, -8], colour: *concrete}
