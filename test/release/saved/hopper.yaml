# Réglages – 90°
/**/hopper:
  ros__parameters:
    # Configure and activate without being asked. True or false.
    autostart: true
    # Ticks per second. A number from 1 to 2000 (Hz).
    rate: 120.0
    # Marker updates per second; 0 is off. A number from 0 to 200 (Hz).
    marker_rate: 20.0
    # True: the motion that motors can follow. False: the solver's exact pose. True or false.
    smooth: true
    # hop: keep the height. drop: bounce to rest. One of hop, drop.
    gait: hop
    # Hops per second follow from the spring. 0 holds still; the exact motion takes any rate. A
    # number from 0 to 10 (Hz), or auto.
    frequency: auto
    # Added to the exact motion's phase. A number (cycles).
    phase: 1.0e-07
    # [vx, vy, wz] to follow until the first cmd_vel. A list of 3 numbers from -20 to 20 (m/s, m/s,
    # rad/s).
    cruise: [0.0, 0.0, 0.0]
    # Stand when cmd_vel has been silent this long; 0 is never. A number from 0 to 3600 (s).
    cmd_vel_timeout: 0.5
    # Take TwistStamped on cmd_vel instead of Twist. True or false.
    enable_stamped_cmd_vel: false
    # plan: publish joint_states. measured: read them from a driver or a controller. One of plan,
    # measured.
    joint_source: plan
    # The thrust servo's position gain in simulation. A number from 0 to 1e+07 (N/m), or auto.
    joint_stiffness: auto
    # Publish the transform of every link. True or false.
    publish_link_tf: true
    # Publish the transform from odom to the root link. True or false.
    publish_odom_tf: true
    # Put before every frame name, such as robot1/. Text.
    frame_prefix: bête_1/
    # How high the foot rises. A number from 0 to 2 (m).
    height: 0.15
    # Gait drop: the share of its speed that a bounce keeps. A number from 0 to 1.
    restitution: 0.8
    # Gait drop: it ends when a bounce would be lower than this. A number from 0 to 2 (m).
    rest_height: 0.0012
    # What it bounces on. One of leg, ball.
    body: leg
    # Of the whole hopper. A number from 0.5 to 15 (kg).
    mass: 1.5
    # Of the spring, or the ball. A number from 20 to 100000 (N/m).
    stiffness: 2000.0
    # The spring's free length. A number from 0.02 to 1 (m).
    length: 0.14
    # The spring's coils. A number from 1 to 40.
    turns: 8.0
    # Their thickness. A number from 0.0003 to 0.02 (m).
    wire: 0.003
    # The ball's. A number from 0.06 to 1 (m).
    radius: 0.12
