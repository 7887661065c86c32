# Laid over nav2.yaml for terrain:=house: a map, and a localiser that matches the scan to it.

amcl:
  ros__parameters:
    base_frame_id: base_footprint
    robot_model_type: nav2_amcl::OmniMotionModel  # legs sidestep
    set_initial_pose: true  # the map's origin
    # A walker is slow, so update it after less than the usual travel.
    update_min_d: 0.1
    update_min_a: 0.15
    # As the trunk tilts, long rays strike the floor or pass over the walls.
    laser_max_range: 3.0

behavior_server:
  ros__parameters:
    global_frame: map

bt_navigator:
  ros__parameters:
    global_frame: map

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      rolling_window: false
      plugins: [static, obstacles, inflation]
      static:
        plugin: nav2_costmap_2d::StaticLayer
