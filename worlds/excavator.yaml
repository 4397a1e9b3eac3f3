# On the Moon, an excavator digs three buckets of regolith and empties them into a bin: grouser run excavator
# A command for a joint takes that joint from the controller.
gravity: moon
timestep: 0.002

terrain:
  model: bekker
  soil: lunar
  size: [12, 12]
  cell: 0.02
  continuum: {size: [0.9, 1.4], position: [0.85, -0.1], cell: 0.025, depth: 0.15}  # only this can be dug

robots:
  - name: excavator
    description: package://grouser/urdf/excavator.urdf.xacro
    hold: true
    links:
      bucket_link: {friction: 0.4}
    joints:
      house_joint: {position: 1.571}
      boom_joint: {position: -0.727}
      stick_joint: {position: 1.307}
      bucket_joint: {position: -1.802}
    sensors:
      - {name: imu, type: imu, link: imu_link, rate: 100, accelerometer_noise: 0.02, gyroscope_noise: 0.002}

objects:
  - {name: bin_floor, box: [0.56, 0.56, 0.02], position: [0, 0.9, 0.01], colour: &blue [0.20, 0.36, 0.62]}
  - {name: bin_north, box: [0.6, 0.02, 0.16], position: [0, 1.19, 0.08], colour: *blue}
  - {name: bin_south, box: [0.6, 0.02, 0.16], position: [0, 0.61, 0.08], colour: *blue}
  - {name: bin_east, box: [0.02, 0.56, 0.16], position: [0.29, 0.9, 0.08], colour: *blue}
  - {name: bin_west, box: [0.02, 0.56, 0.16], position: [-0.29, 0.9, 0.08], colour: *blue}

plugins:
  - controller: package://grouser/examples/plugins/dig_cycle.py
    joints: [house_joint, boom_joint, stick_joint, bucket_joint]
    cuts_deg: [20, -2, -24]
    dump_deg: 90
    path:  # seconds, swing, reach, height, tilt_deg
      - [2.5, 0, 1.0, 0.25, 80]  # swing to the cut
      - [1.0, 0, 1.0, 0.01, 80]  # lower
      - [1.0, 0, 0.92, -0.05, 75]  # bite
      - [2.0, 0, 0.64, -0.06, 52]  # drag
      - [1.5, 0, 0.58, 0.12, -5]  # curl
      - [1.5, 0, 0.7, 0.42, -20]  # lift
      - [3.0, 1, 0.72, 0.42, -20]  # swing to the bin
      - [2.0, 1, 0.96, 0.24, 105]  # dump
      - [0.8, 1, 0.96, 0.24, 105]  # let it run out
      - [0.7, 1, 0.9, 0.3, 70]
