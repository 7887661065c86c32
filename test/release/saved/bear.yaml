# Réglages – 90°
/**/bear:
  ros__parameters:
    # Configure and activate without being asked. True or false.
    autostart: true
    # Ticks per second. A number from 1 to 2000 (Hz).
    rate: 120.0
    # Marker updates per second; 0 is off. A number from 0 to 200 (Hz).
    marker_rate: 20.0
    # True: the motion that motors can follow. False: the solver's exact pose. True or false.
    smooth: true
    # The gait. One of stand, amble, rear, custom.
    gait: amble
    # Gait cycles per second; 0 holds still. The smooth motion raises it once the step is full. A
    # number from 0 to 10 (Hz), or auto.
    frequency: auto
    # Added to the exact motion's phase. A number (cycles).
    phase: 1.0e-07
    # [vx, vy, wz] to follow until the first cmd_vel. A list of 3 numbers from -20 to 20 (m/s, m/s,
    # rad/s).
    cruise: [0.06, 0.0, 0.08]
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
    # Gait `custom`: the fraction of the cycle that each foot is down. A number from 0.3 to 0.95.
    duty: 0.78
    # Gait `custom`: the phase at which each foot lands, front to back, left before right. A list of
    # numbers from 0 to 1.
    offsets: "[]"
    # Height of the hips above the ground. A number from 0.005 to 2 (m), or auto.
    height: auto
    # How far a foot travels under the body in one stance, before the frequency rises. A number from
    # 0 to 1.5 (m), or auto.
    step: auto
    # How high a foot swings. A number from 0 to 0.5 (m), or auto.
    lift: auto
    # The most roll used for balance. A number from 0 to 1.39 (rad), or auto.
    roll_limit: auto
    # The most pitch used for balance. A number from 0 to 1.39 (rad), or auto.
    pitch_limit: auto
    # How far inside the support polygon to keep the weight. A number from 0 to 0.5 (m), or auto.
    inset: auto
    # The colours. One of brown, polar, panda.
    coat: brown
    # From the hips to the shoulders. A number from 0.19 to 2 (m).
    trunk: 0.28
    # Half the distance between left and right legs. A number from 0.04 to 1 (m).
    half_width: 0.075
    # Hind leg: from hip to knee. A number from 0.06 to 1 (m).
    femur: 0.12
    # Hind leg: from knee to ankle. A number from 0.06 to 1 (m).
    tibia: 0.11
    # Hind sole: its length behind the ankle. A number from 0.005 to 0.5 (m).
    heel: 0.045
    # Hind sole: its length ahead of the ankle. A number from 0.005 to 0.5 (m).
    toe: 0.07
    # Foreleg: from shoulder to elbow. A number from 0.06 to 1 (m).
    fore_femur: 0.115
    # Foreleg: from elbow to wrist. A number from 0.06 to 1 (m).
    fore_tibia: 0.11
    # Fore sole: its length behind the wrist. A number from 0.005 to 0.5 (m).
    fore_heel: 0.025
    # Fore sole: its length ahead of the wrist. A number from 0.005 to 0.5 (m).
    fore_toe: 0.05
    # From each sole up to its ankle or wrist. A number from 0.015 to 0.2 (m).
    ankle: 0.025
    # The width of each sole. A number from 0.01 to 0.3 (m).
    sole_width: 0.062
    # How far the trunk rises in gait rear. A number from 0 to 1.39 (rad).
    rear_angle: 1.117
    # Height of the hips when fully reared. A number from 0.05 to 2 (m), or auto.
    rear_height: auto
