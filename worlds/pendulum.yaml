# An inverted pendulum on a cart. It falls unless efforts on cart_joint balance it. `pendulum_board` has a link for a
# controller.
terrain: {model: rigid, size: [4, 4]}

robots:
  - name: pendulum
    description: package://grouser/urdf/cart_pole.urdf.xacro
    position: [0, 0, 1]
    joints:
      pole_joint: {position: 0.15}
