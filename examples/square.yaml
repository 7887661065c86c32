# A routine: robocn sim walker routine:=examples/square.yaml --video square.mp4
version: 1
steps:
  - repeat: 4
    steps:
      - walk: 0.5
      - turn: 90 deg
  - sit
  - wave
  - stand
