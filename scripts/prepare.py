"""The work behind scripts/env: bring the environment up to date, then run a command in it."""

import ast
import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("ROBOCN_VENV", ROOT / ".venv")).absolute()
PYTHON = VENV / "bin" / "python"
DEFAULT_EXTRAS = ["sim", "viewer", "plot", "servos", "test"]
ROS_DISTRO = os.environ.get("ROS_DISTRO", "") if os.environ.get("AMENT_PREFIX_PATH") else ""


def say(text: str) -> None:
    print(f"robocn set-up: {text}", file=sys.stderr, flush=True)


def run(*command: object) -> None:
    """Runs a set-up step, leaving standard input and output to the user's command."""
    subprocess.run(
        list(map(str, command)),
        check=True,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        env=environment(),
    )


def ask(code: str) -> str:
    """What `code` prints in the environment, or nothing if it fails."""
    done = subprocess.run([PYTHON, "-c", code], capture_output=True, text=True, env=environment())
    return done.stdout.strip() if done.returncode == 0 else ""


def site_packages() -> Path:
    return next(VENV.glob("lib/python3*/site-packages"))


def environment() -> dict[str, str]:
    env = dict(os.environ, VIRTUAL_ENV=str(VENV))

    def prepend(name: str, *folders: Path) -> None:
        env[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))

    prepend("PATH", VENV / "bin")
    prepend("AMENT_PREFIX_PATH", VENV)
    if ROS_DISTRO and PYTHON.exists():
        # `ros2 launch` runs on the system's interpreter, and our launch files import robocn.
        prepend("PYTHONPATH", ROOT, site_packages())
    return env


def requirements() -> list[str]:
    declared = {
        node.targets[0].id: ast.literal_eval(node.value)
        for node in ast.parse((ROOT / "setup.py").read_text()).body
        if isinstance(node, ast.Assign)
    }
    extras = DEFAULT_EXTRAS + os.environ.get("ROBOCN_EXTRAS", "").replace(",", " ").split()
    if unknown := set(extras) - set(declared["EXTRAS"]):
        sys.exit(f"ROBOCN_EXTRAS: no {sorted(unknown)}; choose from {list(declared['EXTRAS'])}")
    if not ROS_DISTRO:
        extras.append("ros")
    return declared["REQUIRED"] + [line for name in extras for line in declared["EXTRAS"][name]]


def install(wanted: list[str]) -> None:
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if ROS_DISTRO:
        # The system's compiled packages were built against its NumPy, and crash on another.
        if numpy := ask("import numpy; print(numpy.__version__)"):
            wanted = [*wanted, f"numpy=={numpy}"]
        if ask("import pinocchio; print(pinocchio.__version__)"):
            wanted = [line for line in wanted if not line.startswith("pin>")]
        run(*pip, *wanted)
        return
    try:
        run(*pip, "uv")
        uv = [VENV / "bin" / "uv", "pip", "install", "--quiet", "--compile-bytecode"]
        run(*uv, "--python", PYTHON, *wanted)
    except subprocess.CalledProcessError:
        say("uv failed; trying pip, which is slower but follows your pip configuration")
        run(*pip, *wanted)


def link_checkout() -> None:
    """Installs robocn as links to the checkout, so that edits need no second set-up."""
    (site_packages() / "robocn.pth").write_text(f"{ROOT}\n")
    version = re.findall("<version>(.*)</version>", (ROOT / "package.xml").read_text())[0]
    (site_packages() / "robocn-0.dist-info").mkdir(exist_ok=True)
    (site_packages() / "robocn-0.dist-info" / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: robocn\nVersion: {version}\n"
    )
    links = {
        "share/ament_index/resource_index/packages/robocn": "resource/robocn",
        "share/robocn/package.xml": "package.xml",
        "share/robocn/config": "config",
        "lib/robocn": "libexec",
    }
    for name, target in links.items():
        link = VENV / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(ROOT / target)
    command = VENV / "bin" / "robocn"
    command.write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m robocn_ros "$@"\n')
    command.chmod(0o755)


def link_launch_files() -> None:
    """`ros2 launch` does not look inside a linked folder, so these are linked file by file."""
    for name in ("launch", "examples"):
        folder = VENV / "share" / "robocn" / name
        if folder.is_symlink():
            folder.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        for link in folder.iterdir():
            if not link.exists():
                link.unlink()
        for file in (ROOT / name).iterdir():
            if file.is_file() and not (folder / file.name).exists():
                (folder / file.name).symlink_to(file)


def prepare() -> None:
    VENV.mkdir(parents=True, exist_ok=True)
    stamp = VENV / "robocn-installed.txt"
    basis = f"{ROOT} on {ROS_DISTRO or 'rclpy wheels'}"
    wanted = requirements()
    with open(VENV / "robocn.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        link_launch_files()
        done = stamp.read_text().splitlines() if stamp.exists() else []
        if done[:1] == [basis] and set(wanted) <= set(done) and PYTHON.exists():
            return
        if done and done[0] != basis:
            # The checkout has moved, or ROS has been sourced or dropped: nothing here still fits.
            say(f"{VENV} was made for {done[0]}; making it again")
            for name in ("bin", "include", "lib", "share"):
                shutil.rmtree(VENV / name, ignore_errors=True)
            stamp.unlink()
            done = []
        say(f"installing into {VENV}, for {basis}")
        if not (VENV / "bin" / "pip").exists() or not PYTHON.exists():
            run(sys.executable, "-m", "venv", *["--system-site-packages"] * bool(ROS_DISTRO), VENV)
        (VENV / "COLCON_IGNORE").touch()
        install(wanted)
        link_checkout()
        link_launch_files()
        if not ROS_DISTRO:
            run(PYTHON, ROOT / "scripts" / "tf_messages.py")
        # Where Python is told not to cache bytecode, compiling it would slow every start.
        run(PYTHON, "-m", "compileall", "-q", ROOT / "robocn_ros")
        stamp.write_text("\n".join([basis, *sorted({*wanted, *done[1:]})]) + "\n")
        say("done")


def main() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("robocn needs Python 3.10 or later: set ROBOCN_PYTHON to one.")
    try:
        prepare()
    except subprocess.CalledProcessError as error:
        sys.exit(
            f"robocn set-up: `{' '.join(error.cmd[:4])} ...` failed; its message is above. It "
            "needs python3-venv and, without a sourced ROS 2, x86-64 Linux."
        )
    try:
        os.execvpe(sys.argv[1], sys.argv[1:], environment())
    except OSError as error:
        say(f"cannot run {sys.argv[1]}: {error.strerror}")
        sys.exit(127)


if __name__ == "__main__":
    main()
