# For joy's game_controller_node, which numbers every gamepad alike.
# Copy this file, edit it, and pass it as gamepad_mapping:=my_gamepad.yaml.
version: 1
buttons:
  deadman: 9  # left shoulder: hold it for all but stand and rest
  pose: 10    # right shoulder: hold it too, and the sticks pose the body
  stand: 0    # A
  rest: 1     # B
  sit: 2      # X
  wave: 3     # Y
  gait: 6     # Start
axes:         # 0 and 1 are the left stick, 2 and 3 the right; left and up are positive
  vx: 1
  vy: 0
  wz: 2
  height: 1   # While posing. x and y may be given an axis too.
  yaw: 0
  roll: 2
  pitch: 3
inverted: [roll]
deadzone: 0.05
speed: auto   # m/s at full stick; auto can stop within the robot's height
gaits: [walk, trot, tripod, tetrapod, amble]  # Start goes round those that the robot has.
