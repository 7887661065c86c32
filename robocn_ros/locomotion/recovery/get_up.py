"""Getting up."""

from __future__ import annotations

from robocn_ros.core.state import Decision, MotorCommand, State
from robocn_ros.locomotion.motion import Motion, Situation
from robocn_ros.locomotion.recovery.fall import last_targets, lying, up_in_body
from robocn_ros.model.robot import Robot


class GetUp(Motion):
    """Hands an upright robot back to its gait, and gives up on any other."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.done = self.given_up = False

    def advice(self, situation: Situation) -> str:
        """What the user of a fallen robot can do."""
        return "set the robot upright, then tell it to stand"

    def take_over(self, state: State) -> None:
        """See Motion.take_over."""
        self._state = state
        self.done = bool(up_in_body(self._robot, state)[2] > 0.8)
        self.given_up = not self.done

    def step(self, situation: Situation) -> Decision:
        """See Motion.step."""
        targets = last_targets(self._state)
        reference = lying(self._state, situation.time, targets, on_feet=self.done)
        return Decision(reference, MotorCommand.for_servos(targets))
