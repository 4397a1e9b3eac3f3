# A rover drives towards a hot vent until its tether stops it. Copy this folder, then: grouser run survey.yaml
terrain: {soil: dry_sand, size: [20, 20]}
robots:
  - name: rover
    description: package://grouser/urdf/skid_rover.urdf.xacro
plugins:
  - {force: tether.py, position: [-0.3, 0, 0], anchor: [-1, -1, 0.2], length: 4}
  - {controller: heading_hold.py, rate: 50, heading_deg: 45}
  - {sensor: thermometer.py, position: [0.3, 0, 0.2], rate: 10, vent: [3, 3, 0]}
