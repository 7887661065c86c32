"""Keeps the tests' DDS traffic on this machine, and skips the ROS tests where there is no ROS."""

import importlib.util
import os
import signal

import pytest

from support.loopback import keep_dds_on_loopback

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
keep_dds_on_loopback()
# A shell's background job ignores Ctrl-C, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

HAS_ROS = importlib.util.find_spec("rclpy") is not None
collect_ignore = [] if HAS_ROS else ["ros"]


def pytest_addoption(parser):
    meaning = "try a failed test that talks over DDS N more times; needs pytest-rerunfailures"
    parser.addoption("--dds-reruns", type=int, default=0, metavar="N", help=meaning)


def pytest_collection_modifyitems(config, items):
    reruns = config.getoption("--dds-reruns")
    for item in items:
        if item.get_closest_marker("ros") and not HAS_ROS:
            item.add_marker(pytest.mark.skip(reason="needs rclpy: run scripts/test"))
        elif reruns and item.get_closest_marker("ros"):
            item.add_marker(pytest.mark.flaky(reruns=reruns))


@pytest.fixture
def graph(tmp_path):
    """A node of the test's own in a fresh namespace, which also starts and stops processes."""
    from support.ros_graph import Graph

    with Graph(tmp_path) as graph:
        yield graph
