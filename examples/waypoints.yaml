# The shipped buggy on an empty lot.
timestep: 0.004
terrain: {size: [60, 60], friction: 0.9}
robots:
  - name: car
    description: package://grouser/urdf/buggy.urdf.xacro
    drive: ackermann
