# Nav2 (Jazzy) for the built-in quadruped's walk. It navigates in odom, so it needs no map, and
# avoids what it sees on `scan`, if anything publishes that. nav2_house.yaml adds a map and a
# localiser. For another robot or gait, take the speeds and the footprint from `robocn check`.
#
# base_footprint glides along the path, whereas the trunk sways with every step.

controller_server:
  ros__parameters:
    controller_frequency: 20.0
    controller_plugins: [FollowPath]
    progress_checker_plugins: [progress_checker]
    goal_checker_plugins: [goal_checker]
    progress_checker:
      # Counts turning on the spot as progress: half a turn takes a walker several seconds.
      plugin: nav2_controller::PoseProgressChecker
      required_movement_radius: 0.1
      required_movement_angle: 0.3
      movement_time_allowance: 15.0
    goal_checker:
      # A walker finishes the steps it has planned, so it stops a little late.
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.12
      yaw_goal_tolerance: 0.3
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.12
      lookahead_dist: 0.45
      # Its floors are by default above our top speed.
      regulated_linear_scaling_min_speed: 0.06
      min_approach_linear_velocity: 0.04
      approach_velocity_scaling_dist: 0.4
      rotate_to_heading_angular_vel: 0.3
      # It accelerates from the speed in odom, which sways. robocn limits acceleration itself.
      max_angular_accel: 50.0

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner

behavior_server:
  ros__parameters:
    global_frame: odom
    local_frame: odom
    robot_base_frame: base_footprint
    max_rotational_vel: 0.5
    min_rotational_vel: 0.2

bt_navigator:
  ros__parameters:
    global_frame: odom
    robot_base_frame: base_footprint
    navigators: [navigate_to_pose]
    navigate_to_pose:
      plugin: nav2_bt_navigator::NavigateToPoseNavigator
    default_server_timeout: 500  # ms; a small computer is busy

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 3
      height: 3
      resolution: 0.05
      # From `robocn check walker`: round the legs at full stride, not just the trunk.
      footprint: "[[0.35, 0.18], [0.35, -0.18], [-0.39, -0.18], [-0.39, 0.18]]"
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        # As the trunk tilts, a laser strikes the floor.
        scan: {topic: /scan, clearing: true, min_obstacle_height: 0.08, max_obstacle_height: 1.0}
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.6
        cost_scaling_factor: 3.0

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 10
      height: 10
      resolution: 0.05
      update_frequency: 1.0
      robot_radius: 0.43  # the planner ignores heading, so leave room to turn
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, clearing: true, min_obstacle_height: 0.08, max_obstacle_height: 1.0}
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.6
        cost_scaling_factor: 3.0
