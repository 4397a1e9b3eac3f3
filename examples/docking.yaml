# The shipped skid-steered rover, off the axis of a dock whose face is at x = 0.
timestep: 0.004
terrain: {friction: 0.8}
robots:
  - name: rover
    description: package://grouser/urdf/skid_rover.urdf.xacro
    position: [-3, 0.8]
    rpy: [0, 0, 0.3]
    drive: {separation_multiplier: 1.5}  # makes up for the skid in turns
objects:
  - {name: dock, box: [0.2, 0.3, 0.4], position: [0.1, 0]}
