terrain: {size: [20, 4], friction: 1}
objects:
  - {name: block, box: [0.3, 0.3, 0.05], mass: 2, position: [0, 0], friction: 0.5, linear_velocity: [2, 0, 0]}
