"""PointCloud2 as sensors really send it, in any frame that TF knows, to `height_map`."""

from unittest.mock import Mock

import numpy as np
import pinocchio as pin
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import PointCloud2, PointField
from tf2_msgs.msg import TFMessage

from robocn_ros.core.errors import InputError
from robocn_ros.machines.loading import load_setup
from robocn_ros.ros.io.clouds import points_message, read_points
from robocn_ros.ros.io.fields import fill
from robocn_ros.ros.io.frame_tree import FrameTree
from robocn_ros.ros.io.qos import LATCHED
from robocn_ros.ros.lifecycle.ticker import as_stamp
from robocn_ros.ros.nodes.machine import mapping
from robocn_ros.runtime.loop import ControlLoop
from robocn_ros.terrain.terrain import FLAT
from support.ros_messages import Diagnosed, Frames, HandClock

pytestmark = pytest.mark.ros

RANDOM = np.random.default_rng(0)


def transform(parent, child, pose, stamp=None):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp or Time()
    fill(message.transform.translation, pose.translation)
    fill(message.transform.rotation, pin.SE3ToXYZQUAT(pose)[3:])
    return message


def pose_of(*numbers):
    return pin.SE3(pin.rpy.rpyToMatrix(*map(float, numbers[3:])), np.array(numbers[:3], float))


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8"])
def test_any_layout_is_read_and_a_large_cloud_is_thinned(kind):
    point = np.dtype(
        {"names": list("zxy"), "formats": [kind] * 3, "offsets": [3, 11, 19], "itemsize": 32}
    )
    rows = np.zeros((4, 6), point)  # The last column is padding.
    rows["x"], rows["y"] = np.mgrid[:4, :6]
    rows["z"] = 10 * rows["x"] + rows["y"]
    datatype = PointField.FLOAT32 if kind.endswith("4") else PointField.FLOAT64
    fields = [PointField(name=n, offset=point.fields[n][1], datatype=datatype) for n in "zxy"]
    cloud = PointCloud2(height=4, width=5, fields=fields, point_step=32, row_step=6 * 32)
    cloud.is_bigendian, cloud.data = kind[0] == ">", rows.tobytes()
    whole = {(x, y, 10 * x + y) for x in range(4) for y in range(5)}
    assert set(map(tuple, read_points(cloud, 20, RANDOM).T)) == whole
    thinned = read_points(cloud, 8, RANDOM)
    assert thinned.shape == (3, 8) and set(map(tuple, thinned.T)) < whole


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fields": []}, "without the floating-point fields"),
        ({"width": 11}, "120 bytes cannot hold 11 × 1"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "cannot hold"),
        ({"width": 2**32 - 1, "height": 2**32 - 1, "point_step": 0, "row_step": 0}, "cannot hold"),
    ],
)
def test_a_cloud_that_is_not_what_it_says_is_refused(change, cause):
    cloud = points_message(np.ones((3, 10)))
    for name, value in change.items():
        setattr(cloud, name, value)
    with pytest.raises(InputError, match=cause):
        read_points(cloud, 100, RANDOM)


def test_a_moving_frame_is_interpolated_and_a_silent_or_looped_one_is_unknown():
    tree, known = FrameTree(), {"base": pose_of(0, 0, 1, 0, 0, 0)}.get
    for second in (10, 11):
        tree.add(
            transform("base", "head", pose_of(second, 0, 0, 0, 0, 0), Time(sec=second)),
            static=False,
        )
    for parent, child in (("head", "eye"), ("a", "b"), ("b", "a")):
        tree.add(transform(parent, child, pose_of(0, 2, 0, 0, 0, 0)), static=True)
    assert tree.locate("eye", 10.25, known, "base").translation == pytest.approx((10.25, 2, 1))
    assert tree.locate("eye", 13.0, known, "base") is None
    assert tree.locate("a", 10.0, known, "base") is None


def test_the_node_maps_clouds_in_any_frame_and_says_why_when_it_cannot(graph):
    graph.start("walker", use_sim_time=True, rate=20, frame_prefix="one/", cruise=[0.0, 0.0, 0.0])
    maps, diagnosed, frames = (
        graph.record(PointCloud2, "height_map"),
        Diagnosed(graph),
        Frames(graph),
    )
    clock, points = HandClock(graph), graph.publisher(PointCloud2, "points")
    graph.until(lambda: frames.moving, meanwhile=lambda: clock.send(clock.time + 0.05))
    (root,) = (t for t in frames.moving[-1].transforms if t.child_frame_id == "one/base_link")
    base = pose_of(*(getattr(root.transform.translation, axis) for axis in "xyz"), 0, 0, 0)
    mount, odom = pose_of(0.2, 0, 0.1, 0.1, 0.7, -0.2), pose_of(5, -3, 0.5, 0, 0, 2)
    fixed = graph.node.create_publisher(TFMessage, "tf_static", LATCHED)
    fixed.publish(TFMessage(transforms=[transform("one/base_link", "camera", mount)]))
    moving = graph.node.create_publisher(TFMessage, "tf", 10)
    x, y = np.mgrid[0.4:0.6:0.01, -0.2:0.2:0.01].reshape(2, -1)

    def showing(cloud, frame):
        def tick():
            cloud.header.frame_id, cloud.header.stamp = frame, as_stamp(round(clock.time * 1e9))
            moving.publish(
                TFMessage(transforms=[transform("map", "one/odom", odom, cloud.header.stamp)])
            )
            points.publish(cloud)
            clock.send(clock.time + 0.05)

        return tick

    places = {
        "one/base_link": base,
        "camera": base * mount,
        "map": odom.inverse(),
        "one/odom": pose_of(*[0] * 6),
    }
    for index, (frame, place) in enumerate(places.items()):
        height, back = 0.1 * index, place.inverse()
        slab = back.rotation @ [x, y, np.full(len(x), height)] + back.translation[:, None]

        def is_mapped(height=height):
            seen = read_points(maps[-1], 10**6, RANDOM) if maps else np.full((3, 1), np.nan)
            return np.allclose(
                [*seen.min(axis=1), *seen.max(axis=1)],
                [0.4, -0.2, height, 0.59, 0.19, height],
                atol=0.02,
            )

        graph.until(
            is_mapped, f"the slab in {frame}", meanwhile=showing(points_message(slab), frame)
        )
    assert maps[-1].header.frame_id == "one/odom"
    diagnosed.says(
        "does not join its frame 'lidar'", meanwhile=showing(points_message(slab), "lidar")
    )
    diagnosed.says("walking by feel", meanwhile=lambda: clock.send(clock.time + 0.05))
    assert graph.transition("walker", "deactivate") and graph.transition("walker", "cleanup")
    graph.until(lambda: not points.get_subscription_count(), "the subscription to end")


def test_a_cloud_past_the_limit_is_refused_with_its_size(monkeypatch):
    subscription, setup = Mock(), load_setup("walker")
    monkeypatch.setattr(mapping, "PolledSubscription", lambda *_: subscription)
    subscription.take_bytes.return_value = bytes(12_000_000)
    robot = setup.robot()
    loop = ControlLoop(robot, setup.motion(robot), setup.settings)
    attachment = mapping.Mapping(Mock(), loop)
    for tick in range(50):
        attachment.between_ticks(loop.step(0.05 * tick))
    assert "12.0 MB" in attachment.notices()[0].text and loop.terrain is FLAT
    assert subscription.take_bytes.call_count == 1, "it does not pay for another at once"
