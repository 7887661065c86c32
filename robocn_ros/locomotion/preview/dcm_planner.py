"""DCM planning: a rolling plan of footsteps, and the body's sway that keeps the ZMP on it.

The body is a linear inverted pendulum. Its divergent component of motion, position + velocity / ω,
has to head for where the weight will go next, so it is worked backward from the end of the plan.
The ZMP moves linearly in each contact phase, which gives a closed form: the result does not depend
on the tick rate. Points are x + iy in metres, in the plan's frame.
"""

from __future__ import annotations

import math

from robocn_ros.locomotion.command import Twist
from robocn_ros.locomotion.footsteps.contact_phase import ContactPhase, Goal, blended, travelled
from robocn_ros.locomotion.footsteps.planner import STILL, FootstepPlanner

# In time constants of the pendulum. A change of plan beyond the committed part moves the present
# ZMP by only about e^-2 of its size.
_COMMITTED = 2.0
_HORIZON = 6.0


class DcmPlanner:
    """DCM trajectory generator, at the present instant of a walk.

    Attributes:
        contact_phase: The one that holds it.
        contact_phases: That and those to come.
        elapsed, through: Seconds into that phase, and the fraction of it.
        body, body_velocity: The pendulum's mass, over the floor.
        lean: The body's offset from its planned ZMP.
        zmp_shift: How far the ZMP is from there, while a change of plan is taken up.
    """

    def __init__(
        self, footsteps: FootstepPlanner, first: ContactPhase, goal: Goal, omega: float
    ) -> None:
        self._footsteps = footsteps
        self._goal = goal
        self.contact_phases = [footsteps.after(first, goal)]
        self._dcm: list[complex] = []
        self._committed = 1
        self._time = first.end.time
        self.contact_phase = self.contact_phases[0]
        self.elapsed = self.through = 0.0
        self.body, self.body_velocity, self.lean = first.end.body_zmp, 0j, 0j
        self.zmp_shift = 0j
        self._extend(omega)

    @property
    def standing(self) -> bool:
        """No step is under way or committed."""
        return (
            self.contact_phase.schedule is None
            and self.contact_phases[self._committed - 1].schedule is None
        )

    @property
    def coming_twist(self) -> Twist:
        """The twist at the end of what can no longer be changed."""
        return self.contact_phases[self._committed - 1].end.twist

    def path(self) -> tuple[complex, float]:
        """The place and heading of the steady path about which the body sways."""
        start, end, through = self.contact_phase.start, self.contact_phase.end, self.through
        twist = blended(start.twist, end.twist, through)
        trim_rate = start.trim_rate + (end.trim_rate - start.trim_rate) * through
        return travelled(start, twist, trim_rate, self.elapsed)

    def advance(self, dt: float, goal: Goal, omega: float) -> None:
        """Move on by `dt` seconds, for a pendulum whose natural frequency is `omega` rad/s."""
        until = self._time + dt
        while True:
            self._commit(goal, omega)
            end = self.contact_phase.end.time
            self._sway(min(until, end), omega)
            if until < end:
                return
            del self.contact_phases[0]
            self._committed -= 1
            self.contact_phase = self.contact_phases[0]
            self._extend(omega)

    def _commit(self, goal: Goal, omega: float) -> None:
        """Fix the phases that are now too near to change, replanning them first if need be."""
        while True:
            last = self.contact_phases[self._committed - 1]
            # From a stand there is no sway to upset, so a start need not wait.
            idle = (
                self._committed > 1
                and last.schedule is None
                and self.contact_phase.schedule is None
            )
            if idle or (self._committed > 1 and last.end.time > self._time + _COMMITTED / omega):
                return
            if goal != self._goal:
                self._goal = goal
                del self.contact_phases[self._committed :]
                self._extend(omega)
            self._committed += 1

    def _extend(self, omega: float) -> None:
        """Plan out to the horizon, and work the DCM back from there."""
        contact_phases = self.contact_phases
        horizon = contact_phases[0].end.time + _HORIZON / omega
        while len(contact_phases) <= self._committed + 1 or (
            contact_phases[-1].end.time < horizon and not self._at_rest(contact_phases[-1])
        ):
            contact_phases.append(self._footsteps.after(contact_phases[-1], self._goal))
        dcm = contact_phases[-1].end.body_zmp
        self._dcm = [0j] * len(contact_phases)
        for index in reversed(range(len(contact_phases))):
            start, end = contact_phases[index][:2]
            self._dcm[index] = dcm
            seconds = end.time - start.time
            lead = (end.body_zmp - start.body_zmp) / (seconds * omega)
            decay = math.exp(-omega * seconds)
            dcm = start.body_zmp + lead + (dcm - end.body_zmp - lead) * decay

    def _at_rest(self, contact_phase: ContactPhase) -> bool:
        return contact_phase.schedule is None and self._goal.twist == STILL

    def _sway(self, until: float, omega: float) -> None:
        """Move the pendulum within the present contact phase."""
        start, end = self.contact_phase[:2]
        seconds = end.time - start.time
        rate = (end.body_zmp - start.body_zmp) / seconds
        rising = self._dcm[0] - end.body_zmp - rate / omega

        before = rising * math.exp(omega * (self._time - end.time))
        offset = self.body - start.body_zmp - rate * (self._time - start.time)
        # After a change of plan the DCM is off its track; it is steered back at rate ω.
        error = offset + (self.body_velocity - rate) / omega - before
        passed = omega * (until - self._time)
        decay = math.exp(-passed)
        after = rising * math.exp(omega * (until - end.time))
        self.lean = after / 2 + (offset - before / 2 + error * passed) * decay
        self.zmp_shift = 2 * error * decay
        self._time = until
        self.elapsed = until - start.time
        self.through = self.elapsed / seconds
        self.body = start.body_zmp + rate * self.elapsed + self.lean
        self.body_velocity = rate + omega * (after + error * decay - self.lean)
