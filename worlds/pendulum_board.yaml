# The inverted pendulum, waiting on 127.0.0.1 for a controller such as examples/board/balance.c.
terrain: {model: rigid, size: [4, 4]}

robots:
  - name: pendulum
    description: package://grouser/urdf/cart_pole.urdf.xacro
    position: [0, 0, 1]
    joints:
      pole_joint: {position: 0.15}
    board: {udp: 9870, wait: true}  # or {pty: /tmp/pendulum, wait: true}, or {serial: /dev/ttyUSB0, wait: true}
