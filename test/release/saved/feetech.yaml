# robocn servo calibration. Angles are radians, pulses microseconds.
# servo angle = zero + sign * ratio * (joint + mix), from the middle of its travel
version: 1
bus: feetech
port: /dev/ttyUSB0
joints:
  "épaule": {id: 1, sign: -1, zero: 1.0e-05, ratio: 1.0, range: [-1.0, 1.25]}
  'no': {id: 2, sign: 1, zero: -0.3, ratio: 2.0, range: [-0.5, 0.5], mix: {"épaule": 1.0}}
  "010": {id: 17, sign: 1, zero: 0.0, ratio: 1.0, range: [0.0, 1.0]}
