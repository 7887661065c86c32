# A snake on passive wheels. Units are SI; docs/reference.md describes every setting.
/**/spine:
  ros__parameters:
    smooth: true              # false: the solver's exact pose, on the spot
    gait: slither             # stand, slither, or sidewind (which needs lift)
    cruise: [0.1, 0.0, 0.1]   # vx, vy, wz until the first cmd_vel: a slow circle

    # The wave. All of these can be changed while it moves.
    amplitude: 0.55           # rad that a link's heading swings either way
    waves: 1.0                # wavelengths along the body
    taper: 0.0                # positive calms the nose, negative the tail
    turn: 0.0                 # rad of steady curve; positive veers right
    lift: 0.0                 # m; a body that starts with some has pitch joints

    # The body. For your own, remove these three and set urdf.
    body: wheeled             # wheeled, plain or finned
    segments: 12
    length: 0.6               # m
