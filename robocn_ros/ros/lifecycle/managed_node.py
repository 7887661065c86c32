"""The base of the lifecycle nodes: rclpy's, made to report its errors and release what it holds."""

from __future__ import annotations

import gc
import math
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from rclpy.timer import Timer
from rosgraph_msgs.msg import Clock as ClockMessage
from std_srvs.srv import Trigger

from robocn_ros.config.settings import Settings
from robocn_ros.core.decimation import AT_50_HZ
from robocn_ros.core.errors import RobocnError
from robocn_ros.core.state import Level, Notice
from robocn_ros.ros.io.qos import NEWEST
from robocn_ros.ros.lifecycle.diagnostics import Diagnostics
from robocn_ros.ros.lifecycle.pacing import Metronome, unhurried
from robocn_ros.ros.lifecycle.parameters import Parameters
from robocn_ros.ros.lifecycle.rclpy_internals import forget_destroyed_entities, reply_later
from robocn_ros.ros.lifecycle.replies import Later, PendingReplies
from robocn_ros.ros.lifecycle.transitions import Transitions

_KINDS = ("timer", "subscription", "service", "client", "publisher")


class ManagedNode(LifecycleNode):
    """Subclasses override the hooks, from `waiting_for` to `notices`, and fail by raising.

    Every publisher, subscription, timer, service and client made in `configure` is destroyed
    after `cleanup`, and every one made in `activate` after `deactivate`. A failed `configure` is
    followed by `cleanup`, a failed `activate` by `deactivate`, and shutdown runs both as needed.

    Attributes:
        parameters: `parameters[SomeSettings]` gives that group's current settings.
        diagnostics: `diagnostics.note(notice)` reports something that has just happened.
        replies: The services that answer `Later`. A node that has any checks them at each tick.
        failure: Why the last transition failed, if it did.
        start_failed: Whether `start` failed to configure or activate.
        shutdown_patience: Seconds that it may take to come to a safe pose after a signal.
            `launch` escalates after 5.
    """

    shutdown_patience = 1.2

    def __init__(self, name: str, groups: Sequence[type[Settings]], **options: Any) -> None:
        super().__init__(name, **options)
        self.parameters = Parameters(self, groups, self._settings_changed)
        self.transitions = Transitions(self, self._waiting_for)
        self.diagnostics = Diagnostics(self)
        self.replies = PendingReplies()
        self._on_clock: Callable[[ClockMessage], None] | None = None
        self._metronome: Metronome | None = None
        self._has_called_back = False
        self.failure: str | None = None
        self.start_failed = False
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._kept_by_cleanup: list[Any] | None = None
        self._kept_by_deactivate: list[Any] = []

    def waiting_for(self, transition: str) -> str | None:
        """Name what must happen before a transition, such as "configure". Polled until None."""
        return None

    def configure(self) -> None:
        """Build from `parameters`, which are now valid."""

    def activate(self) -> None:
        """Start moving and publishing."""

    def deactivate(self) -> None:
        """Undo `activate`, even one that failed half way."""

    def cleanup(self) -> None:
        """Undo `configure`, even one that failed half way."""

    def settings_changed(self, settings: Settings) -> None:
        """Take one group's new live settings while configured, or refuse with a RobocnError."""

    def notices(self) -> Sequence[Notice]:
        """What /diagnostics should say now. Asked once a second while configured."""
        return ()

    def start(self) -> None:
        """Configure and activate, unless an `autostart` parameter says not to."""

        def note(succeeded: bool) -> None:
            self.start_failed = not succeeded and self.failure is not None

        def activate(configured: bool) -> None:
            note(configured)
            if configured:
                self.transitions.request("activate", note, patience=math.inf)

        if not self.has_parameter("autostart") or self.parameters.value("autostart"):
            self.transitions.request("configure", activate, patience=math.inf)

    def every(self, period: float, callback: Callable[[], None], credit: float = 0.0) -> Timer:
        """Call back every `period` seconds of steady time, whatever the ROS clock does.

        Calls that fall due during a long one are skipped, but for what `credit` allows: see
        `unhurried`.
        """
        guarded = self._guarded(unhurried(callback, period, credit), lambda: timer in self.timers)
        timer: Timer = self.create_timer(period, guarded, clock=self._steady)
        return timer

    def keep_time(self, period: float, callback: Callable[[], None], credit: float) -> None:
        """As `every`, for the node's one quick loop, until `deactivate`. `spin_once` calls it."""
        guarded = self._guarded(unhurried(callback, period, credit), lambda: True)
        self._metronome = Metronome(period, guarded)

    def spin_once(self, executor: Executor, longest: float) -> None:
        """Wait up to `longest` seconds for one thing to do, and do it."""
        metronome, self._has_called_back = self._metronome, False
        executor.spin_once(min(longest, metronome.time_left()) if metronome else longest)
        if self._metronome:
            self._metronome.poll(busy=self._has_called_back)

    def subscribe(
        self,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile = NEWEST,
    ) -> Subscription:
        """Subscribe, by default best effort with depth 1."""
        guarded = self._guarded(callback, lambda: subscription in self.subscriptions)
        subscription: Subscription = self.create_subscription(message_type, topic, guarded, qos)
        return subscription

    def follow_clock(self, callback: Callable[[ClockMessage], None]) -> None:
        """With use_sim_time, call back with each message of the clock until `deactivate`."""
        self._on_clock = self._guarded(callback, lambda: True)

    def create_subscription(
        self, msg_type: type, topic: str, callback: Callable[..., None], *qos: Any, **options: Any
    ) -> Subscription:
        """rclpy comes here too, for the node's clock, and would die of a negative time."""
        told = -math.inf

        def on_clock(message: ClockMessage) -> None:
            nonlocal told
            now = message.clock.sec + 1e-9 * message.clock.nanosec
            if message.clock.sec >= 0:
                # A node that follows the clock stamps only its diagnostics by rclpy's copy.
                if self._on_clock is None or not 0.0 < now - told < AT_50_HZ:
                    told = now
                    callback(message)
                if self._on_clock is not None:
                    self._on_clock(message)
            else:
                text = f"ignored a negative time on {self.resolve_topic_name(topic)}"
                self.diagnostics.note(Notice(Level.WARN, "clock time", text))

        checked = on_clock if msg_type is ClockMessage else callback
        return super().create_subscription(msg_type, topic, checked, *qos, **options)

    def offer(self, name: str, action: Callable[[], str | Later]) -> None:
        """Serve a Trigger. The reply is what `action` returns, or the error that it raises."""

        def serve(_request: Trigger.Request, send: Callable[[Trigger.Response], None]) -> None:
            def reply(success: bool, text: str) -> None:
                send(Trigger.Response(success=success, message=text))

            try:
                result = action()
            except Exception as error:
                reply(False, self._report(f"{name} failed", error))
                return
            if isinstance(result, Later):
                self.replies.add(result, reply)
            else:
                reply(True, result)

        reply_later(self.create_service(Trigger, name, lambda request, _: request), serve)

    def _guarded(
        self, callback: Callable[..., None], exists: Callable[[], bool]
    ) -> Callable[..., None]:
        """An error in a callback deactivates the node, where rclpy would end the process."""

        def call(*message: Any) -> None:
            self._has_called_back = True
            try:
                if exists():  # The EventsExecutor still makes calls that it had queued.
                    callback(*message)
            except Exception as error:
                if self.transitions.state == "active":
                    self.failure = self._report("stopping", error)
                    self.transitions.force("deactivate")
                else:
                    self._report("ignored an error", error)

        return call

    def _report(self, outcome: str, error: Exception) -> str:
        expected = isinstance(error, RobocnError)
        text = str(error) if expected else f"{type(error).__name__}: {error}"
        self.get_logger().error(f"{outcome}: {text if expected else traceback.format_exc()}")
        return text

    def _settings_changed(self, settings: Settings) -> None:
        try:
            self.settings_changed(settings)
        except RobocnError:
            raise
        except Exception as error:
            raise RobocnError(self._report("refused a parameter", error)) from error

    def _waiting_for(self, transition: str) -> str | None:
        if self._kept_by_cleanup is None:
            self._kept_by_cleanup = self._entities()
        try:
            return self.waiting_for(transition)
        except RobocnError:
            return None  # The transition meets the same error, and reports it.
        except Exception as error:
            self._report(f"not waiting to {transition}", error)
            return None

    def _entities(self) -> list[Any]:
        return [entity for kind in _KINDS for entity in getattr(self, f"{kind}s")]

    def _release(self, hook: Callable[[], None], keep: list[Any]) -> None:
        try:
            hook()
        except Exception as error:
            self._report(f"{hook.__name__} was not clean", error)
        for kind in _KINDS:
            for entity in [e for e in getattr(self, f"{kind}s") if e not in keep]:
                getattr(self, f"destroy_{kind}")(entity)

    def _publish_diagnostics(self) -> None:
        stopped = [Notice(Level.ERROR, "stopped", self.failure)] if self.failure else []
        self.diagnostics.publish(self.transitions.state, [*stopped, *self.notices()])

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._kept_by_cleanup is None:
            self._kept_by_cleanup = self._entities()
        try:
            self.parameters.lock()
            self.diagnostics.open()
            self.every(1.0, self._publish_diagnostics)
            self.configure()
        except Exception as error:
            self.failure = self._report("configure failed", error)
            self.on_cleanup(state)
            return TransitionCallbackReturn.FAILURE
        self.failure = None
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._kept_by_deactivate = self._entities()
        try:
            self.activate()
        except Exception as error:
            self.failure = self._report("activate failed", error)
            self.on_deactivate(state)
            return TransitionCallbackReturn.FAILURE
        self.failure = None
        self.get_logger().info("active")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._on_clock = self._metronome = None
        self.replies.answer_all(False, self.failure or "the node was deactivated")
        self._release(self.deactivate, self._kept_by_deactivate)
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._release(self.cleanup, self._kept_by_cleanup or self._entities())
        self._kept_by_cleanup = None
        self.parameters.unlock()
        # Few Python objects hold much memory here, so the collector would not come by itself.
        gc.collect()
        forget_destroyed_entities(self)
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        if state.label == "active":
            self.on_deactivate(state)
        return self.on_cleanup(state)
