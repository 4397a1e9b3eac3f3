# A mecanum platform in an aisle of a 10 m by 8 m store. cmd_vel's linear.y moves it sideways.
terrain: {model: rigid, size: [10.4, 8.4], friction: 0.8}

robots:
  - name: rover
    description: package://grouser/urdf/mecanum_base.urdf.xacro
    drive: mecanum
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 30], noise: 0.01}

objects:
  - {name: north_wall, box: [10.4, 0.2, 0.8], position: [0, 4.1], colour: &plaster [0.88, 0.87, 0.84]}
  - {name: south_wall, box: [10.4, 0.2, 0.8], position: [0, -4.1], colour: *plaster}
  - {name: east_wall, box: [0.2, 8.0, 0.8], position: [5.1, 0], colour: *plaster}
  - {name: west_wall, box: [0.2, 8.0, 0.8], position: [-5.1, 0], colour: *plaster}
  - {name: rack_1, box: [2.4, 0.6, 0.9], position: [2.4, 1.7], colour: &slate [0.27, 0.38, 0.50]}
  - {name: rack_2, box: [2.4, 0.6, 0.9], position: [2.4, -1.7], colour: *slate}
  - {name: rack_3, box: [2.4, 0.6, 0.9], position: [-2.4, 1.7], colour: *slate}
  - {name: carton, box: [0.4, 0.4, 0.35], mass: 2, friction: 0.4, position: [0, 2.4], colour: [0.76, 0.57, 0.33]}
