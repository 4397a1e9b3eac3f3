# The rocker-bogie rover on gentle dunes of dry sand. The way straight ahead is clear of rocks.
terrain:
  model: bekker
  soil: dry_sand
  size: [48, 48]
  cell: 0.02
  heightmap: {file: dunes.png, height: 1.4}

robots:
  - name: rover
    description: package://grouser/urdf/rocker_bogie.urdf.xacro
    position: [0, 0]
    drive: {separation_multiplier: 1.5}  # makes up for the skid in turns, in commands and in odometry
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 30], noise: 0.01}

objects:
  - {name: rock_1, mesh: {file: rock.stl, scale: 2.0}, position: [3.2, 3.0, 0.90], rpy: [0.0, 0.4, 0.9], colour: &stone [0.58, 0.46, 0.38]}
  - {name: rock_2, mesh: {file: rock.stl, scale: 0.6}, position: [4.6, 2.2, 0.91], rpy: [0.4, -0.2, 2.5], colour: *stone}
  - {name: rock_3, mesh: {file: rock.stl, scale: 0.3}, position: [2.0, -1.6, 0.42], rpy: [0.3, -0.1, 3.3], colour: *stone}
  - {name: rock_4, mesh: {file: rock.stl, scale: 1.6}, position: [6.5, -3.5, 0.89], rpy: [-0.4, 0.2, 3.2], colour: *stone}
  - {name: rock_5, mesh: {file: rock.stl, scale: 1.7}, position: [-3.5, 2.5, 0.62], rpy: [-0.1, 0.2, 1.8], colour: *stone}
  - {name: rock_6, mesh: {file: rock.stl, scale: 2.2}, position: [-2.0, -4.5, 1.08], rpy: [0.0, -0.3, 2.4], colour: *stone}
  - {name: rock_7, mesh: {file: rock.stl, scale: 0.7}, position: [-3.4, -3.6, 0.96], rpy: [-0.2, -0.2, 4.5], colour: *stone}
  - {name: rock_8, mesh: {file: rock.stl, scale: 2.4}, position: [10.5, 5.5, 0.58], rpy: [-0.2, 0.0, 5.9], colour: *stone}
  - {name: rock_9, mesh: {file: rock.stl, scale: 1.5}, position: [1.0, 8.0, 0.86], rpy: [0.4, 0.2, 3.2], colour: *stone}
  - {name: rock_10, mesh: {file: rock.stl, scale: 2.0}, position: [-11.0, -2.0, 1.25], rpy: [-0.2, -0.3, 5.8], colour: *stone}
  - {name: rock_11, mesh: {file: rock.stl, scale: 1.8}, position: [15.0, -6.0, 0.70], rpy: [0.0, -0.3, 3.7], colour: *stone}
  - {name: rock_12, mesh: {file: rock.stl, scale: 2.4}, position: [4.0, -13.0, 0.48], rpy: [0.2, 0.1, 5.5], colour: *stone}
