# The rocker-bogie rover with steered corners, on dunes in the gravity of Mars.
gravity: mars

terrain:
  model: bekker
  soil: dry_sand
  size: [48, 48]
  cell: 0.02
  heightmap: {file: dunes.png, height: 1.0}

robots:
  - name: rover
    description: package://grouser/urdf/rocker_bogie.urdf.xacro
    xacro_args: {corner_steering: true}
    drive: corner_steering
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}
      - {name: scan, type: lidar, link: lidar_link, rate: 10, samples: 720, range: [0.1, 30], noise: 0.01}

objects:
  - {name: rock_1, mesh: {file: rock.stl, scale: 2.0}, position: [3.2, 3.0, 0.65], rpy: [0.0, 0.4, 0.9], colour: &stone [0.58, 0.40, 0.32]}
  - {name: rock_2, mesh: {file: rock.stl, scale: 1.6}, position: [6.5, -3.5, 0.64], rpy: [-0.4, 0.2, 3.2], colour: *stone}
  - {name: rock_3, mesh: {file: rock.stl, scale: 1.7}, position: [-3.5, 2.5, 0.45], rpy: [-0.1, 0.2, 1.8], colour: *stone}
  - {name: rock_4, mesh: {file: rock.stl, scale: 2.2}, position: [-2.0, -4.5, 0.78], rpy: [0.0, -0.3, 2.4], colour: *stone}
