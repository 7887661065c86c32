# Réglages – 90°
/**/walker:
  ros__parameters:
    # Configure and activate without being asked. True or false.
    autostart: true
    # Ticks per second. A number from 1 to 2000 (Hz).
    rate: 120.0
    # Marker updates per second; 0 is off. A number from 0 to 200 (Hz).
    marker_rate: 20.0
    # True: the motion that motors can follow. False: the solver's exact pose. True or false.
    smooth: true
    # The footfall pattern. A name.
    gait: walk
    # Gait cycles per second; 0 holds still. The smooth motion raises it once the step is full. A
    # number from 0 to 10 (Hz), or auto.
    frequency: auto
    # Added to the exact motion's phase. A number (cycles).
    phase: 1.0e-07
    # [vx, vy, wz] to follow until the first cmd_vel. A list of 3 numbers from -20 to 20 (m/s, m/s,
    # rad/s).
    cruise: [0.08, 0.0, 0.1]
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
    # Built-in body: how many legs. One of 2, 4.
    legs: 4
    # Built-in body: half the distance between left and right hips. A number from 0.035 to 2 (m), or
    # auto.
    half_width: auto
    # Built-in body: half the distance between front and hind hips. A number from 0 to 2 (m), or
    # auto.
    half_length: auto
    # Built-in body: from hip to knee. A number from 0.06 to 2 (m), or auto.
    femur: auto
    # Built-in body: from knee to foot, a biped's ankle included. A number from 0.06 to 2 (m), or
    # auto.
    tibia: auto
    # Built-in body: how far above the hips the hull's mass is. A number from 0.02 to 2 (m), or
    # auto.
    hull: auto
    # Which way the knees point; inward and outward are for a urdf. One of fore, aft, inward,
    # outward, or auto.
    knee: auto
    # Exact motion: extra [roll, pitch], as fractions of roll_limit and pitch_limit. A list of 2
    # numbers from -1 to 1.
    lean: [0.0, 0.0]
    # Your own robot: a URDF or xacro file, or `topic` for robot_description. Text.
    urdf: ""
    # Arguments for a xacro file, as name:=value words. Text.
    xacro_args: ""
    # With urdf: the foot links, if they are not found from the geometry. A list of names.
    feet: "[]"
    # With urdf: the root link's axis that points forward. One of x, -x, y, -y, z, -z, or auto.
    forward: auto
    # With urdf: the root link's axis that points up. One of x, -x, y, -y, z, -z, or auto.
    up: auto
    # With urdf: joint positions for standing, each written joint=radians. A list of names.
    stance: "[]"
    # With urdf: the motors' top speed, in place of the file's velocity limits. A number from 0.1 to
    # 200 (rad/s), or auto.
    joint_speed: auto
    # With urdf: their stall torque, in place of the file's effort limits. A number from 0.001 to
    # 100000 (N·m), or auto.
    joint_effort: auto
