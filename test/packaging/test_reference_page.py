"""docs/reference.md says what the code declares, and what the nodes really do."""

import runpy
from pathlib import Path

import pytest

REFERENCE = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "reference.py"))


def test_the_reference_page_is_up_to_date():
    assert REFERENCE["PAGE"].read_text(encoding="utf-8") == REFERENCE["page"](), (
        "run: scripts/env python scripts/reference.py"
    )


@pytest.mark.ros
def test_the_documented_topics_and_services_are_those_of_the_running_nodes(graph):
    pytest.importorskip("mujoco")
    home = f"/{graph.namespace}"
    fitted = ["gamepad:=true", "depth_camera:=true", "lidar:=true"]
    graph.run("walker", "sim:=mujoco", "clock:=own", *fitted)
    # The monitor would take a second description for a new robot.
    graph.start("hopper", autostart=False, publish_description=False)
    graph.start("monitor", use_sim_time=True)
    documented = {
        (role, direction, name.lstrip("~/"), kind)
        for name, kind, publishers, readers, _ in REFERENCE["TOPICS"]
        for direction, roles in (("out", publishers), ("in", readers))
        for role in roles.split()
    }
    documented |= {(role, "serves", name[2:], "Trigger") for name, role, _ in REFERENCE["SERVICES"]}
    # What these nodes do only when set up otherwise.
    documented = {entry for entry in documented if entry[0] != "clock"} - {
        ("machine", "in", "robot_description", "String"),
        ("driver", "in", "robot_description", "String"),
        ("driver", "in", "clock", "Clock"),
        ("machine", "out", "motor_commands", "JointTrajectory"),
        ("driver", "in", "motor_commands", "JointTrajectory"),
    }
    roles = {"walker": "machine", "hopper": "machine", "driver": "driver", "monitor": "monitor"}
    assert graph.transition("hopper", "configure")

    def found():
        listings = {
            "out": graph.node.get_publisher_names_and_types_by_node,
            "in": graph.node.get_subscriber_names_and_types_by_node,
            "serves": graph.node.get_service_names_and_types_by_node,
        }
        for node, role in roles.items():
            for direction, listing in listings.items():
                for name, (kind, *_) in listing(node, home):
                    name = name.removeprefix(home).removeprefix(f"/{node}/").lstrip("/")
                    if not kind.startswith(("rcl_", "lifecycle_", "type_description_")):
                        owner = node if name == "release" else role
                        yield owner, direction, name, kind.rpartition("/")[2]

    for node in ("walker", "driver", "monitor"):
        graph.reach(node)
    graph.until(lambda: set(roles) <= set(graph.node.get_node_names()), "every node in the graph")
    graph.until(lambda: len(set(found())) >= len(documented) or graph.spin_for(0.2), timeout=30)
    assert set(found()) == documented
