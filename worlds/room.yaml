# The skid rover in a 12 m by 9 m room with a hard floor. It can push whatever has a mass.
terrain:
  model: rigid
  size: [12.4, 9.4]
  friction: 0.8

robots:
  - name: rover
    description: package://grouser/urdf/skid_rover.urdf.xacro
    position: [0, 0]
    drive: {separation_multiplier: 1.5}  # makes up for the skid in turns, in commands and in odometry
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 20], noise: 0.01}

objects:
  - {name: north_wall, box: [12.4, 0.2, 0.8], position: [0, 4.6, 0.4], colour: &plaster [0.88, 0.87, 0.84]}
  - {name: south_wall, box: [12.4, 0.2, 0.8], position: [0, -4.6, 0.4], colour: *plaster}
  - {name: east_wall, box: [0.2, 9.0, 0.8], position: [6.1, 0, 0.4], colour: *plaster}
  - {name: west_wall, box: [0.2, 9.0, 0.8], position: [-6.1, 0, 0.4], colour: *plaster}
  - {name: partition, box: [0.15, 3.0, 0.8], position: [-2.5, 3.0, 0.4], colour: *plaster}
  - {name: north_pillar, cylinder: {radius: 0.25, length: 1.2}, position: [2.0, 2.4, 0.6], colour: *plaster}
  - {name: south_pillar, cylinder: {radius: 0.25, length: 1.2}, position: [2.0, -2.4, 0.6], colour: *plaster}
  - {name: cabinet, box: [1.8, 0.6, 0.9], position: [4.4, 4.2, 0.45], colour: &slate [0.27, 0.38, 0.50]}
  - {name: bench, box: [0.7, 2.0, 0.5], position: [-4.2, -2.2, 0.25], rpy: [0, 0, 0.3], colour: *slate}
  - {name: crate, box: [0.5, 0.5, 0.5], mass: 5, friction: 0.4, position: [3.0, 0], colour: &wood [0.76, 0.57, 0.33]}
  - {name: small_crate, box: [0.4, 0.4, 0.4], mass: 2, friction: 0.4, position: [-0.8, 2.2], rpy: [0, 0, 0.5], colour: *wood}
  - {name: drum, cylinder: {radius: 0.2, length: 0.55}, mass: 4, friction: 0.4, position: [-0.6, -2.4], colour: [0.20, 0.52, 0.40]}
  - {name: ball, sphere: 0.22, mass: 0.6, position: [1.6, 1.1], colour: [0.22, 0.45, 0.85]}
