# A skid-steered rover on a sandy slope that rises towards +x.
timestep: 0.004
terrain: {soil: dry_sand, size: [20, 20], cell: 0.04, slope_deg: 10}
robots:
  - name: rover
    description: package://grouser/urdf/skid_rover.urdf.xacro
