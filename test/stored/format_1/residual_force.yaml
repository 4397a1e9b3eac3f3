version: 1
robot: cart
scales:
- 0.6
- 0.1
- 0.5
terms:
  force_x.sign_vx: -4.5
  force_x.vx: -3.5
  force_x.vx_squared: -2.5
  force_x.wz: -1.5
  force_y.vy: -0.5
  force_y.wz: 0.5
  torque_z.sign_vx: 1.5
  torque_z.vx: 2.5
  torque_z.vx_squared: 3.5
  torque_z.wz: 4.5
