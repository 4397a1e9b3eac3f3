title: How far does a block slide?
world: block.yaml
method: monte_carlo
samples: 6
parameters:
  friction: {keys: objects.block.friction, uniform: [0.3, 0.9]}
scenario: {duration: 1}
outputs: x
