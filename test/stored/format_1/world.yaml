# The world of the stored snapshots. Leave it and them as they are: users have such files.
terrain: {soil: dry_sand, size: [4, 4], cell: 0.04}
robots:
  - {name: cart, description: cart.urdf, sensors: [{type: imu}], joints: {fl: {delay: 0.005}}}
objects:
  - {name: crate, box: [0.2, 0.3, 0.4], mass: 1, position: [1.2, 0.6]}
