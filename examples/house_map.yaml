# The map of terrain:=house, written by scripts/house_map.py. The robot starts at its origin.
image: house_map.pgm
resolution: 0.05
origin: [-1.6, -3.6, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
