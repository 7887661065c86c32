"""Drives real nodes in their own processes over DDS. Every wait is on a condition."""

import contextlib
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import rclpy
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, GetParameterTypes, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from robocn_ros.ros.launch.bringup import Process

PATIENCE = 60.0


class Child:
    """A process in a group of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self._log = log
        with open(log, "wb") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def alive(self):
        return self.process.poll() is None

    def stop(self, number=signal.SIGINT, timeout=30):
        """Signal the process alone, and return its exit status."""
        self.process.send_signal(number)
        return self.process.wait(timeout)

    def survivors(self):
        """The processes of its group that are still running."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, group = path.read_text().rpartition(")")[2].split()[:3]
                if int(group) == self.process.pid and state != "Z":
                    found.append(int(path.parent.name))
        return found

    def end(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.stop(timeout=8)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Graph:
    """Relative names are in `namespace`, which is new for each Graph."""

    def __init__(self, folder, echo=True):
        self._echo = echo
        self.namespace = f"t{uuid.uuid4().hex[:8]}"
        self.folder = folder
        self.children = []
        self._clients = {}
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("tester", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            child.end()
            if self._echo:
                print(f"--- {child.process.args}\n{child.output[-6000:]}")
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def spawn(self, *command, **options):
        log = self.folder / f"{self.namespace}-{len(self.children)}.log"
        self.children.append(Child(list(map(str, command)), log, **options))
        return self.children[-1]

    def run(self, robot, *overrides):
        """`robocn run`, in this namespace unless told another."""
        common = ["rviz:=false", f"namespace:={self.namespace}"]
        return self.spawn(sys.executable, "-m", "robocn_ros", "run", robot, *common, *overrides)

    def start(self, executable, *ros_arguments, **parameters):
        """One bare node, as `ros2 run` starts it, with /clock, /tf and so on in this namespace."""
        private = {f"/{name}": name for name in ("clock", "tf", "tf_static", "diagnostics")}
        remappings = {"__ns": f"/{self.namespace}", **private}
        words = Process(executable, parameters=parameters, remappings=remappings).command_line()
        module = "robocn_ros.ros.executables"
        return self.spawn(sys.executable, "-m", module, executable, *words, *ros_arguments)

    def until(self, condition, what="a condition", timeout=PATIENCE, meanwhile=None):
        """Spin until `condition()` is true, and return it. `meanwhile` is called at 20 Hz."""
        deadline, next_call = time.monotonic() + timeout, 0.0
        while not (result := condition()):
            now = time.monotonic()
            assert now < deadline, f"timed out waiting for {what}"
            for child in self.children:
                crashed = child.process.poll() == 1 and "Traceback" in child.output
                assert not crashed, f"{child.process.args} crashed"
            if meanwhile and now >= next_call:
                meanwhile()
                next_call = now + 0.05
            self._executor.spin_once(timeout_sec=0.01)
        return result

    def spin_for(self, seconds):
        """Only for showing that something does not happen."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def logged(self, child, text):
        self.until(lambda: text in child.output or not child.alive, f"{text!r} in the log")
        assert text in child.output

    def record(self, message_type, topic, latched=False):
        """A list that grows with the topic's messages while this graph spins."""
        qos = QoSProfile(depth=2000)
        if latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def more(self, messages, count=1, **options):
        """Wait for `count` further messages, and return them."""
        start = len(messages)
        self.until(lambda: len(messages) >= start + count, f"{count} more messages", **options)
        return messages[start:]

    def publisher(self, message_type, topic, qos=10):
        """A publisher that already has a subscriber."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.until(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def ask(self, service_type, name, request):
        """Send a request, and return its future."""
        is_new = name not in self._clients
        if is_new:
            self._clients[name] = self.node.create_client(service_type, name)
        self.until(self._clients[name].service_is_ready, name)
        if is_new:
            self._introduce(name.rpartition("/")[0])
        return self._clients[name].call_async(request)

    def _introduce(self, node):
        """Wait until `node` knows of our clients: it would drop its reply to one it did not.

        Clients are announced in order, so a reply to a newer one settles it, and a question that
        changes nothing can be asked again.
        """
        probe = self.node.create_client(GetParameterTypes, f"{node}/get_parameter_types")
        asked = []
        self.until(
            lambda: any(future.done() for future in asked),
            f"{node} to answer",
            meanwhile=lambda: (
                probe.service_is_ready()
                and asked.append(probe.call_async(GetParameterTypes.Request()))
            ),
        )
        self.node.destroy_client(probe)

    def call(self, service_type, name, request, **options):
        future = self.ask(service_type, name, request)
        self.until(future.done, f"a reply from {name}", **options)
        return future.result()

    def trigger(self, name):
        return self.call(Trigger, name, Trigger.Request())

    def transition(self, node, label="", number=0, **options):
        request = ChangeState.Request()
        request.transition.label, request.transition.id = label, number
        return self.call(ChangeState, f"{node}/change_state", request, **options).success

    def state(self, node):
        return self.call(GetState, f"{node}/get_state", GetState.Request()).current_state.label

    def reach(self, node, state="active"):
        self.until(
            lambda: self.state(node) == state or self.spin_for(0.05), f"{node} to be {state}"
        )

    def set(self, node, name, value):
        """Set one parameter, or delete it with None; returns `.successful` and `.reason`."""
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, f"{node}/set_parameters", request).results[0]

    def get(self, node, name):
        reply = self.call(
            GetParameters, f"{node}/get_parameters", GetParameters.Request(names=[name])
        )
        return parameter_value_to_python(reply.values[0])
