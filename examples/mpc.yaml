# A patch of deep dust lies between the rover and its goal. The cells and steps are coarse, for the planner's sake.
timestep: 0.01
terrain:
  soil: lete_sand
  size: [12, 8]
  cell: 0.04
  patches:
    - {circle: 0.7, position: [2, 0], soil: dust}

robots:
  - name: rover
    description: package://grouser/urdf/skid_rover.urdf.xacro
    tyres: false
    position: [0, 0]
