"""Routines: reading, checking and running them, and the manual's examples."""

import csv
import io
import json
import math

import pytest

from robocn_ros.cli.main import main
from robocn_ros.config.yaml_file import parse_yaml
from robocn_ros.core.state import Behaviour
from robocn_ros.runtime.tasks.routine import SetLive, job_of, read_routine, written
from robocn_ros.runtime.tasks.walking import Follow, Turn, Walk, WalkTo
from support.jobs import carry_out, controller
from support.manual import examples


@pytest.fixture
def routine(tmp_path):
    def write(*steps, head="version: 1\nsteps:\n"):
        path = tmp_path / "dance.yaml"
        path.write_text(head + "".join(f"  - {step}\n" for step in steps), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def walker():
    return controller()


def test_arguments_go_by_name_in_order_or_alone(routine):
    steps = ["walk: 0.5", "Walk: {left: -1}", "walk_to: [1, 2, 90°]", "turn: -45 deg", "turn: 3"]
    jobs = [job for job, _ in read_routine(routine(*steps, "follow: [[1, 0], [1, 1]]")).jobs]
    assert jobs == [
        *(Walk(0.5), Walk(0, -1), WalkTo(1, 2, math.pi / 2), Turn(-math.pi / 4), Turn(3)),
        Follow([(1, 0), (1, 1)]),
    ]
    for job in [*jobs, Turn(20), Walk(1e-7), SetLive({"gait": "trot"})]:
        assert job_of(parse_yaml(json.dumps(written(job)), "sent"), "sent") == job


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("wavee", "did you mean wave"),
        ("walk 1", "write `walk: 1`"),
        ("walk:1", "write `walk: 1`"),
        ("walk", "needs forward or left"),
        ("walk: 0,5", "forward: must be a number"),
        ("walk: {forwards: 1}", "did you mean forward"),
        ("walk: .nan", "forward: must be a number"),
        ("walk_to: 1", "needs y"),
        ("turn: 90", "write `90 deg`"),
        ("sit: 3", "takes nothing"),
        ("{walk: 1, turn: 1}", "expected one step"),
        ("", "expected one step"),
        ("wait: -1", "seconds: must be"),
        ("repeat: 2", "steps: must be a list"),
        ("{repeat: 0, steps: [sit]}", "times: must be"),
        ("{repeat: 2, steps: [wave: paw]}", "foot: must be one of"),
        ("reach: [front_left_foot, 1, 0, 0]", "cannot reach there"),
        ("set: {gait: gallop}", "gait"),
        ("set: {rate: 10}", "read at the start"),
        ("set: {cruise: [1, 0, 0]}", "use drive"),
    ],
)
def test_a_bad_last_step_is_refused_with_its_line_before_anything_moves(
    walker, routine, step, cause
):
    before = walker.task
    with pytest.raises(ValueError, match=r"dance\.yaml:5: ") as refusal:
        walker.run(routine("walk: 1", "stand", step))
    assert cause in str(refusal.value) and walker.task is before


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("steps:\n", "begins with `version: 1`"),
        ("version: 2\nsteps:\n", ":1: version: must be 1, not 2"),
        ("version: 1\nstep:\n", ":2: step is not known here .did you mean steps"),
    ],
)
def test_the_file_must_be_a_routine_of_this_version(routine, head, cause):
    with pytest.raises(ValueError, match=cause):
        read_routine(routine("sit", head=head))


def test_a_failing_step_ends_the_routine_with_its_line(routine):
    robot = controller(gait="stand")
    states = carry_out(robot, task := robot.run(routine("wait: 0", "walk: 1", "sit")))
    assert (task.name, task.reason) == ("dance", "unable") and "dance.yaml:4: walk" in task.detail
    assert all(state.behaviour is Behaviour.STAND for state in states)


def test_export_runs_a_routine_to_its_end(routine, capsys):
    assert (
        main(["export", "walker", "rate:=25", f"routine:={routine('walk: 0.2', 'wait: 1')}"]) == 0
    )
    *_, last = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert float(last["base.x"]) == pytest.approx(0.2, abs=0.015) and float(last["time"]) < 9
    assert (
        main(["export", "walker", "gait:=stand", "rate:=25", f"routine:={routine('turn: 1')}"]) == 1
    )
    assert "dance.yaml:3: turn" in capsys.readouterr().err


def test_the_manuals_examples_run(tmp_path):
    (code,) = [code for code in examples("tasks.md", "python") if "Controller" in code]
    exec(code, names := {})
    assert names["task"].succeeded
    assert names["state"].footprint == pytest.approx((0.5, 0.2, math.pi / 2), abs=0.02)

    (tmp_path / "tour.yaml").write_text(*examples("tasks.md", "yaml"), encoding="utf-8")
    robot = controller(routine=str(tmp_path / "tour.yaml"))
    states = carry_out(robot, robot.task)
    assert robot.task.succeeded and states[-1].behaviour is Behaviour.REST
    assert max(state.footprint[0] for state in states) == pytest.approx(0.3, abs=0.03)
    assert states[-1].footprint[2] == pytest.approx(math.tau, abs=0.05)
