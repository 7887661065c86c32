"""`robocn imu`, with a scripted user and an IMU on a topic."""

import dataclasses
import itertools
import threading

import pytest
from rclpy.time import Time
from sensor_msgs.msg import Imu

from robocn_ros.cli.main import main
from robocn_ros.ros.io import imu_recorder
from robocn_ros.ros.io.fields import fill
from support.tilting import tilted

pytestmark = pytest.mark.ros


def as_message(reading):
    message = Imu()
    message.header.stamp = Time(seconds=reading.stamp).to_msg()
    message.orientation_covariance[0] = -1.0
    fill(message.angular_velocity, reading.angular_velocity)
    fill(message.linear_acceleration, reading.acceleration)
    return message


@pytest.mark.parametrize(
    ("scale", "status", "told"), [(1.0, 0, "robocn filters one"), (57.3, 1, "is in degrees")]
)
def test_it_leads_through_the_moves_and_judges(graph, monkeypatch, capsys, scale, status, told):
    publisher = graph.node.create_publisher(Imu, "imu/data", 1000)
    moves = tilted(rate=60, angular_velocity=lambda w: w * scale)
    pending, done = (
        [dataclasses.replace(moves[0][-1], angular_velocity=(0.0, 0.0, 0.0))],
        threading.Event(),
    )

    def publish():
        for tick in itertools.count(1):
            reading = pending.pop(0) if len(pending) > 1 else pending[0]
            publisher.publish(as_message(dataclasses.replace(reading, stamp=tick / 60)))
            if done.wait(0.003):
                return

    def user(prompt):
        # Between moves the robot is still, which the gyroscope's last noisy reading is not.
        move = moves.pop(0)[:70]
        pending.extend([*move, dataclasses.replace(move[-1], angular_velocity=(0.0, 0.0, 0.0))])
        graph.until(lambda: len(pending) == 1, "the move to be made")
        return ""

    monkeypatch.setattr("builtins.input", user)
    thread = threading.Thread(target=publish)
    thread.start()
    try:
        assert main(["imu", "walker", "--topic", publisher.topic_name]) == status
    finally:
        done.set()
        thread.join()
    assert told in capsys.readouterr().out


def test_a_silent_or_impossible_topic_is_explained(monkeypatch, capsys):
    monkeypatch.setattr(imu_recorder, "_PATIENCE", 0.1)
    assert main(["imu", "walker", "--topic", "no_imu_here"]) == 2
    assert "nothing comes on no_imu_here" in capsys.readouterr().err
    assert main(["imu", "walker", "--topic", "two words"]) == 2
    assert "is not a topic's name" in capsys.readouterr().err
