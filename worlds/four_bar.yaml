# A closed four-bar linkage that swings under its own weight. A velocity command on crank_joint drives it round.
terrain: {model: rigid, size: [4, 4]}

robots:
  - name: linkage
    description: package://grouser/urdf/four_bar.urdf.xacro
    position: [0, 0, 0.3]
    rpy: [0, 0, -0.5]
    joints:  # the other two start wherever the loop closes
      crank_joint: {position: -1.0}
    loops:
      - name: pin
        type: hinge
        axis: [0, 1, 0]
        first: coupler_link
        first_position: [0.45, 0, 0]
        second: rocker_link
        second_position: [0.3, 0, 0]

plugins:  # idle until it is used
  - controller: package://grouser/examples/plugins/crank.py
    robot: linkage
    crank: crank_joint
