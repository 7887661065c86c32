"""robocn as users install it, run away from the checkout. These download packages."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.ros]

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """A repository of the checkout's files, as they are now."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    clone = tmp_path / "src" / "robocn"
    for name in filter(
        None, run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")
    ):
        if (ROOT / name).exists():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name, follow_symlinks=False)
    run("git", "init", "-q", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.invalid",
        "commit",
        "-qm.",
        cwd=clone,
    )
    return clone


def walks_with_tf(graph, *command, **options):
    from tf2_msgs.msg import TFMessage

    running = graph.spawn(*command, "rviz:=false", f"namespace:={graph.namespace}", **options)
    frames = graph.record(TFMessage, "/tf")
    graph.until(
        lambda: any(graph.namespace in m.transforms[0].child_frame_id for m in frames), timeout=240
    )
    assert running.stop() == 0


@pytest.mark.skipif("ROS_DISTRO" in os.environ, reason="the ROS extra is for machines without ROS")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_pip_install_exports_walks_and_runs(graph, clone, tmp_path, source):
    uv = shutil.which("uv") or pytest.skip("needs uv")
    ours = ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    options = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k not in ours}}
    options["env"]["PATH"] = os.defpath
    venv = tmp_path / "venv"
    run(uv, "venv", "--python", sys.executable, venv, **options)
    if source == "wheel":
        run(uv, "build", "--python", venv, "--out-dir", tmp_path, clone, **options)
    url = next(tmp_path.glob("*.whl")).as_uri() if source == "wheel" else f"git+{clone.as_uri()}"

    run(uv, "pip", "install", "--python", venv, f"robocn @ {url}", **options)
    rows = run(venv / "bin/robocn", "export", "biped", "--seconds", "1", **options).splitlines()
    assert rows[0].startswith("time,phase,") and len(rows) >= 101
    without_ros = subprocess.run(
        [venv / "bin/robocn", "run", "walker"], **options, capture_output=True
    )
    assert without_ros.returncode == 2 and b"[ros]" in without_ros.stderr

    run(uv, "pip", "install", "--python", venv, f"robocn[ros,sim] @ {url}", **options)
    shutil.rmtree(clone)
    kicked = (
        "control:=torque",
        "gait:=trot",
        "cruise:=[0.3,0,0]",
        "kick:=1.2",
        "kick_heading:=1.57",
    )
    sim = (venv / "bin/robocn", "sim", "walker", *kicked, "--seconds", "5", "--json")
    assert json.loads(run(*sim, **options))["speed"] == pytest.approx(0.3, rel=0.15)
    blind = subprocess.run([*sim, "reactive:=false"], **options, capture_output=True)
    assert json.loads(blind.stdout)["fell"], "only reactive walking survives that kick"
    walks_with_tf(graph, venv / "bin/robocn", "run", "walker", **options)
    assert os.access(venv / "lib/robocn/clock", os.X_OK)


@pytest.mark.skipif(not shutil.which("colcon"), reason="needs colcon")
@pytest.mark.parametrize("flags", [(), ("--symlink-install",)])
def test_colcon_builds_and_tests_it(graph, clone, tmp_path, flags):
    run("colcon", "build", *flags, cwd=tmp_path)
    tests = ("--pytest-args", "test/core/test_rotations.py")
    run("colcon", "test", "--return-code-on-test-failure", *tests, cwd=tmp_path)
    assert " 0 errors, 0 failures" in run("colcon", "test-result", cwd=tmp_path)

    sourced = ("bash", "-c", 'source install/setup.bash && exec "$@"', "bash")
    where = "from robocn_ros.config.share import share_directory as s; print(s())"
    assert run(*sourced, "python", "-c", where, cwd=tmp_path).startswith(str(tmp_path))
    assert run(*sourced, "which", "robocn", cwd=tmp_path).startswith(str(tmp_path))
    if shutil.which("ros2"):
        walks_with_tf(graph, *sourced, "ros2", "launch", "robocn", "walker.launch.py", cwd=tmp_path)
    else:
        walks_with_tf(graph, *sourced, "robocn", "run", "walker", cwd=tmp_path)
