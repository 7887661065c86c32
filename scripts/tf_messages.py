"""Builds `tf2_msgs/TFMessage` for the rclpy wheels, which lack it. A ROS install has its own.

The package exists only in a temporary folder, so colcon never finds it in a workspace.
"""

import importlib
import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

_FILES = {
    "msg/TFMessage.msg": "geometry_msgs/TransformStamped[] transforms\n",
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.22)
project(tf2_msgs)
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
rosidl_generate_interfaces(tf2_msgs msg/TFMessage.msg DEPENDENCIES geometry_msgs)
ament_package()
""",
    "package.xml": """\
<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>TFMessage alone, wire-compatible with that of ROS 2</description>
  <maintainer email="none@example.invalid">robocn</maintainer>
  <license>MIT</license>
  <depend>geometry_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
""",
}


def ensure_tf_messages() -> None:
    """Builds the message into this environment if it runs on the wheels and has none yet.

    A failure is reported and survived: the nodes then run without TF.
    """
    prefix = Path(sys.prefix)
    on_wheels = (prefix / "share" / "rosidl_default_generators").is_dir()
    if importlib.util.find_spec("tf2_msgs") or not on_wheels:
        return
    print("robocn: building tf2_msgs, once, because the rclpy wheels lack it", file=sys.stderr)
    try:
        _point_exports_at_this_python(prefix)
        with tempfile.TemporaryDirectory() as folder:
            _build(Path(folder), prefix)
    except (OSError, subprocess.CalledProcessError) as error:
        output = getattr(error, "output", None) or str(error)
        print(
            f"{output[-1500:]}\nrobocn: tf2_msgs did not build, so there will be no TF. "
            "It needs a C++ compiler, make and Python's headers (build-essential, python3-dev).",
            file=sys.stderr,
        )
    importlib.invalidate_caches()


def _point_exports_at_this_python(prefix: Path) -> None:
    """The wheels' CMake files name the include folders of the machine that built them."""
    ours = f'INTERFACE_INCLUDE_DIRECTORIES "{sysconfig.get_path("include")};{np.get_include()}"'
    for path in prefix.glob("share/*/cmake/*__rosidl_generator_pyExport.cmake"):
        text = re.sub(r'INTERFACE_INCLUDE_DIRECTORIES "/[^"]*"', lambda _: ours, path.read_text())
        path.unlink()  # It may be a hard link into an installer's cache.
        path.write_text(text)


def _build(source: Path, prefix: Path) -> None:
    for name, text in _FILES.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    env = dict(os.environ, AMENT_PREFIX_PATH=str(prefix), CMAKE_PREFIX_PATH=str(prefix))
    env["PATH"] = f"{prefix / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
    configure = [
        f"-DCMAKE_INSTALL_PREFIX={prefix}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_TESTING=OFF",
    ]
    for arguments in (
        ["-S", ".", "-B", "build", *configure],
        ["--build", "build", "--parallel", "2"],
        ["--install", "build"],
    ):
        subprocess.run(
            ["cmake", *arguments],
            cwd=source,
            env=env,
            check=True,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )


if __name__ == "__main__":
    ensure_tf_messages()
