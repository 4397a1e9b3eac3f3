world: yard.yaml
scenes: 2
duration: 0.3
vary: {robots: 0, objects: 0.3}
