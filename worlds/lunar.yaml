# The rocker-bogie rover among craters and boulders, in the Moon's gravity.
gravity: moon

terrain:
  model: bekker
  soil: lunar
  size: [48, 48]
  cell: 0.02
  heightmap: {file: lunar.png, height: 1.6}

robots:
  - name: rover
    description: package://grouser/urdf/rocker_bogie.urdf.xacro
    position: [0, 0]
    drive: {separation_multiplier: 1.5}  # makes up for the skid in turns, in commands and in odometry
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 30], noise: 0.01}

objects:
  - {name: rock_1, mesh: {file: rock.stl, scale: 1.7}, position: [3.0, 2.8, 1.38], rpy: [0.0, 0.4, 0.9], colour: &stone [0.45, 0.45, 0.46]}
  - {name: rock_2, mesh: {file: rock.stl, scale: 0.5}, position: [4.2, 1.9, 1.23], rpy: [0.4, -0.2, 2.5], colour: *stone}
  - {name: rock_3, mesh: {file: rock.stl, scale: 0.3}, position: [1.8, -1.5, 1.08], rpy: [0.3, -0.1, 3.3], colour: *stone}
  - {name: rock_4, mesh: {file: rock.stl, scale: 1.9}, position: [2.0, -4.5, 1.23], rpy: [-0.4, 0.2, 3.2], colour: *stone}
  - {name: rock_5, mesh: {file: rock.stl, scale: 1.6}, position: [-3.5, 2.0, 1.28], rpy: [-0.1, 0.2, 1.8], colour: *stone}
  - {name: rock_6, mesh: {file: rock.stl, scale: 0.7}, position: [-2.6, -2.8, 1.06], rpy: [0.0, -0.3, 2.4], colour: *stone}
  - {name: rock_7, mesh: {file: rock.stl, scale: 2.2}, position: [10.0, -2.5, 1.52], rpy: [-0.2, -0.2, 4.5], colour: *stone}
  - {name: rock_8, mesh: {file: rock.stl, scale: 2.0}, position: [1.0, 9.0, 1.49], rpy: [-0.2, 0.0, 5.9], colour: *stone}
  - {name: rock_9, mesh: {file: rock.stl, scale: 2.4}, position: [-12.0, 1.0, 1.18], rpy: [0.4, 0.2, 3.2], colour: *stone}
  - {name: rock_10, mesh: {file: rock.stl, scale: 1.8}, position: [13.5, 11.5, 1.51], rpy: [-0.2, -0.3, 5.8], colour: *stone}
  - {name: rock_11, mesh: {file: rock.stl, scale: 2.1}, position: [-1.5, -12.0, 1.30], rpy: [0.0, -0.3, 3.7], colour: *stone}
  - {name: rock_12, mesh: {file: rock.stl, scale: 1.5}, position: [19.0, -4.0, 1.15], rpy: [0.2, 0.1, 5.5], colour: *stone}
