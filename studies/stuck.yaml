# The slope and the sand are known only roughly, and the payload varies.
title: How likely is the rover to get stuck?
world: worlds/hill.yaml
method: monte_carlo
samples: 200
parameters:
  slope_deg: {keys: terrain.slope_deg, triangular: [0, 6, 16]}
  friction_angle_deg: {keys: terrain.soil.friction_angle_deg, normal: [28, 3], within: [20, 36]}
  kphi: {keys: terrain.soil.kphi, log_normal: [1.5e6, 1.6]}
  mass: {keys: robots.rover.mass, uniform: [20, 35]}
scenario:
  duration: 40
  waypoints: {points: [[2, 0]], speed: 0.5}
  stop: [arrived, stuck, tipped_over]
outputs: [stuck, arrived, time, mean_slip, max_sinkage, energy]
