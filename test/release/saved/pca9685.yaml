# robocn servo calibration. Angles are radians, pulses microseconds.
# servo angle = zero + sign * ratio * (joint + mix), from the middle of its travel
version: 1
bus: pca9685
port: /dev/i2c-1
boards: [0x40, 0x41]
joints:
  "épaule": {channel: 1, sign: -1, zero: 1.0e-05, ratio: 1.0, range: [-1.0, 1.25], pulse: [500.0, 2500.0], travel: 3.141592653589793}
  'no': {channel: 2, sign: 1, zero: -0.3, ratio: 2.0, range: [-0.5, 0.5], pulse: [500.0, 2500.0], travel: 3.141592653589793, mix: {"épaule": 1.0}}
  "010": {channel: 17, sign: 1, zero: 0.0, ratio: 1.0, range: [0.0, 1.0], pulse: [600.0, 2400.0], travel: 3.141592653589793}
