# A spring leg on a vertical guide. Units are SI; docs/reference.md describes every setting.
/**/hopper:
  ros__parameters:
    smooth: true         # false: the solver's exact bounce, with no thrust
    gait: hop            # hop keeps the height; drop bounces to rest, and ~/release starts it again
    height: 0.15         # m that the foot rises
    restitution: 0.8     # in a drop, the share of its speed that each bounce keeps
    rest_height: 0.0012  # m: a drop ends when a bounce would be lower

    # The body. Mass and stiffness set the rhythm.
    mass: 1.5            # kg
    stiffness: 2000.0    # N/m
    length: 0.14         # m, of the free spring
    turns: 8.0
    wire: 0.003          # m: the spring bottoms out at a length of turns × wire
