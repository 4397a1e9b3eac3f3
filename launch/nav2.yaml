# Nav2 for the rocker-bogie rover, with no map: both costmaps are made from the scan.
#
# One file serves Humble, Jazzy and Kilted, because it leaves what differs among them to Nav2's defaults: the classes
# of the planner and the behaviours, the tree's error codes, and the type of cmd_vel.

bt_navigator:
  ros__parameters:
    # Each new plan makes the controller check its position afresh. A rover that slides as it turns to the goal's
    # heading would then turn back and forth until it had dug itself in.
    default_nav_to_pose_bt_xml: $(find-pkg-share nav2_bt_navigator)/behavior_trees/navigate_w_recovery_and_replanning_only_if_path_becomes_invalid.xml
    bt_loop_duration: 50  # ms of wall time, as are the next two, which allow for a busy machine
    default_server_timeout: 5000
    wait_for_service_timeout: 30000
    transform_tolerance: 1.0

planner_server:
  ros__parameters:
    expected_planner_frequency: 1.0
    costmap_update_timeout: 2.0
    GridBased:  # NavFn
      tolerance: 0.0  # a goal inside an obstacle fails, and is not moved

controller_server:
  ros__parameters:
    controller_frequency: 10.0
    failure_tolerance: 1.0
    costmap_update_timeout: 2.0  # not on Humble, which waits for ever
    progress_checker:
      required_movement_radius: 0.3
      movement_time_allowance: 12.0  # a turn on the spot counts as no progress
    goal_checker:
      xy_goal_tolerance: 0.2
      yaw_goal_tolerance: 0.2
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.5
      lookahead_dist: 0.8
      # On a slope the controller, which measures in the tilted base_link, can stop a centimetre before the goal checker
      # is content. A brisk approach carries the rover over that. Failing this, the progress checker starts it again
      # on the old plan, so all of that is searched for the rover.
      min_approach_linear_velocity: 0.3
      max_robot_pose_search_dist: 100.0
      regulated_linear_scaling_min_speed: 0.3
      use_cost_regulated_linear_velocity_scaling: false
      rotate_to_heading_angular_vel: 0.5
      transform_tolerance: 1.0

behavior_server:
  ros__parameters:
    global_frame: map
    local_frame: map  # the local costmap's, which Humble calls global_frame
    max_rotational_vel: 0.5
    min_rotational_vel: 0.2
    transform_tolerance: 1.0

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      rolling_window: true  # so a goal may be up to 15 m away along x and y
      width: 30
      height: 30
      resolution: 0.1
      update_frequency: 2.0
      robot_radius: 0.8  # the wheels reach 0.72 m from base_link
      transform_tolerance: 1.0
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          clearing: true
          inf_is_valid: true
          obstacle_max_range: 8.0
          raytrace_max_range: 9.0
          min_obstacle_height: 0.2  # a tilted rover's beams meet the sand, which lies below this
          max_obstacle_height: 2.0
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.5
        cost_scaling_factor: 2.0

local_costmap:
  local_costmap:
    ros__parameters:
      # The controller judges progress in this frame. In odom, wheels that spin in a hole would count as progress.
      global_frame: map
      rolling_window: true
      width: 5
      height: 5
      resolution: 0.1
      update_frequency: 5.0
      footprint: "[[0.53, 0.5], [0.53, -0.5], [-0.53, -0.5], [-0.53, 0.5]]"
      transform_tolerance: 1.0
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan:
          topic: /scan
          data_type: LaserScan
          clearing: true
          inf_is_valid: true
          obstacle_max_range: 3.0
          raytrace_max_range: 4.0
          min_obstacle_height: 0.2
          max_obstacle_height: 2.0
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.8
        cost_scaling_factor: 3.0
