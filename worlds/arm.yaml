# An arm on a table, with its open gripper held above the red block until joint_commands moves it,
# or a button has it pick something up.
terrain: {model: rigid, size: [6, 6]}

robots:
  - name: arm
    description: package://grouser/urdf/arm.urdf.xacro
    position: [0, 0, 0.4]
    hold: true
    joints:
      shoulder_joint: {position: 0.4}
      elbow_joint: {position: 1.5}
      wrist_joint: {position: 1.2416}
      left_finger_joint: {position: 0.04}

objects:
  - {name: table, box: [1.0, 0.9, 0.4], position: [0.25, 0], colour: [0.76, 0.62, 0.44]}
  - {name: red_block, box: [0.05, 0.05, 0.05], mass: 0.2, friction: 0.8, position: [0.4, 0, 0.425], colour: [0.85, 0.22, 0.18]}
  - {name: blue_block, box: [0.05, 0.05, 0.05], mass: 0.2, friction: 0.8, position: [0.35, -0.2, 0.425], colour: [0.22, 0.45, 0.85]}
  - {name: can, cylinder: {radius: 0.028, length: 0.08}, mass: 0.2, friction: 0.8, position: [0.35, 0.2, 0.44], colour: [0.20, 0.52, 0.40]}

plugins:  # idle until it is used
  - controller: package://grouser/examples/plugins/pick_and_place.py
    robot: arm
    joints: [waist_joint, shoulder_joint, elbow_joint, wrist_joint, hand_joint]
    finger: left_finger_joint
    things: [red_block, blue_block, can]
    places: [[0.15, -0.33, 0], [0.15, 0.33, 0], [0.5, 0.15, 0], [0.5, -0.15, 0], [0.3, 0, 0]]
