# The rocker-bogie rover in a fenced yard of dry sand, for nav2.launch.py. A stack of crates blocks the way ahead.
terrain:
  model: bekker
  soil: dry_sand
  size: [16, 16]
  cell: 0.02
  dunes: {height: 0.1, wavelength: 7, direction_deg: 25, lee_deg: 4, irregularity: 0.4, seed: 3}

robots:
  - name: rover
    description: package://grouser/urdf/rocker_bogie.urdf.xacro
    tyres: false  # its wheels are of metal
    position: [0, 0]
    drive: {separation_multiplier: 2.4}  # makes up for the skid in turns, in commands and in odometry
    links:  # with smooth wheels, it slides downhill as it turns on the spot
      front_left_wheel_link: &wheel {grousers: {count: 16, height: 0.015}}
      front_right_wheel_link: *wheel
      middle_left_wheel_link: *wheel
      middle_right_wheel_link: *wheel
      rear_left_wheel_link: *wheel
      rear_right_wheel_link: *wheel
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 30], noise: 0.01}

objects:  # they reach below the sand, and well above the lidar
  - {name: north_fence, box: [15, 0.1, 1.6], position: [0, 7.5, 0.5], colour: &fence [0.62, 0.6, 0.56]}
  - {name: south_fence, box: [15, 0.1, 1.6], position: [0, -7.5, 0.5], colour: *fence}
  - {name: east_fence, box: [0.1, 15, 1.6], position: [7.5, 0, 0.5], colour: *fence}
  - {name: west_fence, box: [0.1, 15, 1.6], position: [-7.5, 0, 0.5], colour: *fence}
  - {name: crates, box: [0.8, 1.0, 1.4], position: [2.5, 0.2, 0.4], colour: [0.55, 0.38, 0.2]}
  - {name: tank, cylinder: [0.4, 1.6], position: [2.5, 4.2, 0.5], colour: [0.3, 0.5, 0.45]}
  - {name: container, box: [4, 2, 2.4], position: [-3.5, -4, 0.9], rpy: [0, 0, -0.3], colour: [0.65, 0.15, 0.12]}
  - {name: silo, cylinder: [0.9, 3], position: [-4, 3, 1.2], colour: [0.82, 0.82, 0.8]}
