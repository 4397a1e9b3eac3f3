terrain: {soil: dry_sand, size: [4, 4], cell: 0.04}
wind: [1, 0, 0]
robots:
  - name: cart
    description: cart.urdf
    position: [-0.8, 0]
    joints: {fl: {delay: 0.007}, fr: {rate_limit: 20}}
    thrusters: [{name: fan, axis: [1, 0, 0], max_thrust: 20, time_constant: 0.1}]
    sensors:
      - {name: imu, type: imu, preset: adis16448, rate: 100}
      - {name: scan, type: lidar, position: [0, 0, 0.6], rpy: [0, 0.6, 0], samples: 24, noise: 0.01, rate: 20, latency: 0.07}
      - {name: cloud, type: lidar, preset: vlp16, position: [0, 0, 0.4], samples: 12, range: [0.1, 20], rate: 10}
      - {name: eye, type: camera, position: [-0.3, 0.3, 0.5], rpy: [0, 1.2, 3.14], width: 12, height: 8, outputs: [colour, depth], rate: 10}
      - {name: air, type: barometer, noise: 1, random_walk: 0.1, rate: 50, latency: 0.04}
      - {name: bump, type: bumper, link: fl_wheel, rate: 50}
      - {name: ticks, type: encoder, rate: 50}
      - {name: hub, type: force_torque, joint: fl, rate: 50}
      - {name: fix, type: gnss, rate: 10}
      - {name: compass, type: magnetometer, noise: 1.0e-7, rate: 50}
      - {name: near, type: infrared, position: [0.3, 0, 0.3], rpy: [0, 0.5, 0], range: [0.1, 3], rate: 10}
      - {name: ping, type: sonar, position: [0.3, 0, 0.3], rpy: [0, 0.5, 0], max_incidence_deg: 90, ray_spacing_deg: 10, rate: 10}
      - {name: radar, type: radar, position: [0.3, 0, 0.3], ray_spacing_deg: 5, rate: 10}
      - {name: reader, type: rfid, position: [0.3, 0, 0.3], rate: 10}
objects:
  - {name: crate, box: [0.2, 0.3, 0.4], mass: 1, position: [1.2, 0.6], rpy: [0, 0, 0.4]}
  - {name: sled, box: [0.4, 0.3, 0.1], mass: 3, position: [0, -1.2]}
  - {name: post, cylinder: [0.05, 0.6], position: [1.5, -0.6]}
rfid_tags: [{id: crate, object: crate}]
faults: [{type: sensor_bias, name: drift, sensor: imu, gyroscope: [0, 0, 0.02], start: 0.5}]
