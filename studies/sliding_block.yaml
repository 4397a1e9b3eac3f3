# The block slides speed^2 / (2 friction gravity), whatever its mass, so the indices have a closed form.
title: What decides how far a block slides?
world: worlds/block.yaml
method: sobol
samples: 256
parameters:
  speed: {keys: "objects.block.linear_velocity[0]", uniform: [1, 2]}
  friction: {keys: objects.block.friction, uniform: [0.3, 0.9]}
  gravity: {keys: "gravity[2]", uniform: [-12, -6]}
  mass: {keys: objects.block.mass, uniform: [1, 5]}
scenario:
  duration: 3
  stop: at_rest
  at_rest: {seconds: 0}
outputs: x
