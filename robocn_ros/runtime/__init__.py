"""The control loop, command arbitration and the public Controller."""
