"""Ground adaptation: swings that clear an unseen edge, and soles that settle on what they meet."""

from __future__ import annotations

from robocn_ros.core.geometry import clamp
from robocn_ros.locomotion.easing import ease
from robocn_ros.locomotion.gait.swing import FootPose, Swing
from robocn_ros.locomotion.preview.lipm import LipmModel

# In fractions of a swing: the foot travels between the first two, is highest at the third, and
# from the last comes straight down, slowly enough to be stopped by what it finds.
_SETS_OFF, _ARRIVES, _HIGHEST, _FEELING = 0.05, 0.8, 0.38, 0.66
# Of the hip height:
_FEELING_HEIGHT = 0.06
_STOPPED = 0.006  # A foot that falls this far behind its descent has met something.
_FURTHEST = 0.15  # from the level of the other feet
_STEEPEST = 0.3  # rad
_FOOT_SPEED = 1.2  # hip heights a beat, for a change of foothold
_YIELDING = 0.04  # s: the lag with which a loaded sole's targets follow it
_DRIFT = 0.05  # s


class FootCorrection:
    """What feedback adds to one foot's plan.

    Attributes:
        shift: Over the floor.
        ground: The height of what it stands on, or expects to.
        tilt: The slope of that, as the rise for each metre along x and y.
        swing: The one under way.
    """

    def __init__(self, lipm: LipmModel) -> None:
        self._size, self._beat = lipm.hip_height, lipm.beat
        self.shift = self.tilt = self._rocked = 0j
        self.ground = 0.0
        self.swing: Swing | None = None
        self._along = self._usual = self._height = 0.0
        self._is_down = True

    def bear(
        self, load: float, too_high: float, tilted: complex, edge: complex, level: float, dt: float
    ) -> None:
        """Follow the measured sole, so that it presses on the ground only as hard as is planned.

        `edge` is the way that the ankles are pushing the weight, of size 1 if they can do no more.
        """
        self.swing, share = None, dt / (dt + _YIELDING)
        furthest = _FURTHEST * self._size
        self.ground = clamp(self.ground + too_high * share, level - furthest, level + furthest)
        turn = tilted * share * min(4.0 * load, 1.0)
        turn *= abs(self.tilt + turn) < _STEEPEST
        # A sole that rises off its loaded edge has found no slope, and must come down after.
        flattening = self._rocked * share * (1.0 - _toward(edge, -self._rocked))
        self._rocked += turn * _toward(edge, -turn) - flattening
        self.tilt += turn - flattening

    def fly(
        self,
        swing: Swing,
        phase: float,
        aim: tuple[complex, float],
        too_high: float,
        feels: bool,
        care: float,
        lift: float,
        dt: float,
    ) -> FootPose:
        """Move toward a shift and a ground height, and give the pose without them.

        Args:
            feels: The body is steady enough for `too_high` to show that the foot has met something.
            care: From 0, for the planned path, to 1, for one that feels its way down.
            lift: The share of the planned lift to keep.
        """
        if self.swing is None or self.swing.landing != swing.landing:
            self._along, self._is_down = 0.0, False
        self.swing = swing
        span = swing.landing - swing.lifted
        through = (phase - swing.lifted) / span
        start, end = care * _SETS_OFF, 1.0 + care * (_ARRIVES - 1.0)
        travelled = clamp((through - start) / (end - start), 0.0, 1.0)
        pose = swing._replace(lift=0.0).pose(swing.lifted + span * travelled)

        along = ease(travelled)
        share = (along - self._along) / (1.0 - self._along) if self._along < 1.0 else 0.0
        self._along = along
        move = (aim[0] - self.shift) * share
        self.shift += move / max(abs(move) * self._beat / (_FOOT_SPEED * self._size * dt), 1.0)
        self.tilt, self._rocked = self.tilt * (1.0 - share), self._rocked * (1.0 - share)
        if self._is_down:
            return pose

        self._usual += (too_high - self._usual) * dt / (dt + _DRIFT)
        # A body that leans carries the foot up or down with it.
        self.ground += (aim[1] - self._usual - self.ground) * share
        planned = swing.pose(phase).height - swing._replace(lift=0.0).pose(phase).height
        feeling = min(_FEELING_HEIGHT * self._size, 0.6 * swing.lift)
        height = lift * (planned + care * (_careful(through, swing.lift, feeling) - planned))
        if feels and through > _FEELING and too_high - self._usual > _STOPPED * self._size:
            self.ground += self._height + too_high - self._usual
            self._is_down, height = True, 0.0
        self._height = height
        return pose._replace(height=pose.height + height)


def _toward(edge: complex, way: complex) -> float:
    """How much of `edge` is along a direction, from 0 to 1."""
    return clamp(1.4 * (edge * way.conjugate()).real / (abs(way) or 1.0), 0.0, 1.0)


def _careful(through: float, lift: float, feeling: float) -> float:
    """The height of a swing that comes down slowly from `feeling`: three cubic Hermite pieces."""
    slope = -feeling / (1.0 - _FEELING)
    knots = (0.0, 0.0, 0.0), (_HIGHEST, 0.85 * lift, 0.0), (_FEELING, feeling, slope), (1, 0.0, 0.0)
    index = (through > _HIGHEST) + (through > _FEELING)
    (start, a, leaving), (end, b, arriving) = knots[index : index + 2]
    u = (through - start) / (end - start)
    bend = u * (1.0 - u) * ((1.0 - u) * leaving - u * arriving) * (end - start)
    return a + (b - a) * u * u * (3.0 - 2.0 * u) + bend
