# An inverted pendulum on a cart. It falls unless efforts on cart_joint balance it, or its controller is switched on.
# `pendulum_board` has a link for a controller on a board.
terrain: {model: rigid, size: [4, 4]}

robots:
  - name: pendulum
    description: package://grouser/urdf/cart_pole.urdf.xacro
    position: [0, 0, 1]
    joints:
      pole_joint: {position: 0.15}

plugins:  # idle until it is used
  - controller: package://grouser/examples/plugins/swing_up.py
    robot: pendulum
    cart: cart_joint
    pole: pole_joint
