title: Slip and power against the slope, on three soils
world: worlds/hill.yaml
method: grid
parameters:
  terrain.soil: [dry_sand, sandy_loam, lunar]
  terrain.slope_deg: {uniform: [0, 15], steps: 6}
scenario:
  duration: 4
  measure_from: 2
  events:
    - {at: 0, twist: [0.4, 0]}
outputs: [mean_slip, mean_sinkage, mean_power]
