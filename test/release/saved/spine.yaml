# Réglages – 90°
/**/spine:
  ros__parameters:
    # Configure and activate without being asked. True or false.
    autostart: true
    # Ticks per second. A number from 1 to 2000 (Hz).
    rate: 120.0
    # Marker updates per second; 0 is off. A number from 0 to 200 (Hz).
    marker_rate: 20.0
    # True: the motion that motors can follow. False: the solver's exact pose. True or false.
    smooth: true
    # slither goes forward on wheels; sidewind goes sideways, and needs lift. One of stand, slither,
    # sidewind.
    gait: slither
    # Waves per second; 0 holds still. The smooth motion follows cmd_vel, up to this. A number from
    # 0 to 10 (Hz), or auto.
    frequency: auto
    # Added to the exact motion's phase. A number (cycles).
    phase: 1.0e-07
    # [vx, vy, wz] to follow until the first cmd_vel. A list of 3 numbers from -20 to 20 (m/s, m/s,
    # rad/s).
    cruise: [0.1, 0.0, 0.1]
    # Stand when cmd_vel has been silent this long; 0 is never. A number from 0 to 3600 (s).
    cmd_vel_timeout: 0.5
    # Take TwistStamped on cmd_vel instead of Twist. True or false.
    enable_stamped_cmd_vel: false
    # plan: publish joint_states. measured: read them from a driver or a controller. One of plan,
    # measured.
    joint_source: plan
    # The servos' position gain, for sag compensation; 0 is off. A number from 0 to 1e+06 (N·m/rad),
    # or auto.
    joint_stiffness: auto
    # Publish the transform of every link. True or false.
    publish_link_tf: true
    # Publish the transform from odom to the root link. True or false.
    publish_odom_tf: true
    # Put before every frame name, such as robot1/. Text.
    frame_prefix: bête_1/
    # How far a link's heading swings either way. A number from 0 to 0.908 (rad).
    amplitude: 0.55
    # Wavelengths along the body. A number from 0.25 to 3.
    waves: 1.0
    # Positive calms the nose, negative the tail. A number from -1 to 1.
    taper: 0.0
    # A steady curve from nose to tail; positive veers right. It adds to cmd_vel's. A number from
    # -3.142 to 3.142 (rad).
    turn: 0.0
    # How high half of each wave rises. A built-in body that starts with some has pitch joints. A
    # number from 0 to 0.3 (m).
    lift: 0.0
    # Built-in body: its kind. One of wheeled, plain, finned.
    body: wheeled
    # Built-in body: how many links. A whole number from 3 to 24.
    segments: 12
    # Built-in body: from nose to tail. A number from 0.05 to 5 (m).
    length: 0.6
    # Your own chain: a URDF or xacro file, or `topic` for robot_description. Text.
    urdf: ""
    # Arguments for a xacro file, as name:=value words. Text.
    xacro_args: ""
