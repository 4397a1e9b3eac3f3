terrain:
  model: dem
  size: [0.2, 0.2]
  grains: {radius: 0.01, spread: 0.1, depth: 0.07, youngs_modulus: 1.0e7, threads: 1}
objects:
  - {name: ball, sphere: 0.03, mass: 0.5, position: [0, 0, 0.05]}
