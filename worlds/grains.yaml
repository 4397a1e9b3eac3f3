# The scout rover in a boarded pit of gravel, in which every grain is simulated: grouser run grains --drive 0.2 0
# The grains are coarse and soft so that it runs near real time. docs/guides/beds.md says what finer ones cost.
timestep: 0.002

terrain:
  model: dem
  size: [3, 1.5]
  grains:
    radius: 0.012
    spread: 0.15
    depth: 0.085
    packing: 0.6
    youngs_modulus: 1.8e6
    restitution: 0.6
    friction: 0.7
    rolling_friction: 0.4

robots:
  - name: rover
    description: package://grouser/urdf/scout.urdf.xacro
    position: [-1.1, 0]
    drive: {separation_multiplier: 1.5}  # makes up for the skid in turns, in commands and in odometry
    links:
      front_left_wheel_link: &blades {grousers: {count: 12, height: 0.016}}
      front_right_wheel_link: *blades
      rear_left_wheel_link: *blades
      rear_right_wheel_link: *blades
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 360, range: [0.1, 10], noise: 0.005}

objects:  # the boards stand just clear of the bed, since grains that an object overlaps are taken out
  - {name: north_board, box: [3.084, 0.04, 0.34], position: [0, 0.772, 0.08], colour: &wood [0.62, 0.46, 0.29]}
  - {name: south_board, box: [3.084, 0.04, 0.34], position: [0, -0.772, 0.08], colour: *wood}
  - {name: east_board, box: [0.04, 1.504, 0.34], position: [1.522, 0, 0.08], colour: *wood}
  - {name: west_board, box: [0.04, 1.504, 0.34], position: [-1.522, 0, 0.08], colour: *wood}
  - {name: north_cone, cone: [0.08, 0.3], position: [0.1, 0.45, 0.15], colour: &orange [0.93, 0.42, 0.10]}
  - {name: south_cone, cone: [0.08, 0.3], position: [0.8, -0.45, 0.15], colour: *orange}
