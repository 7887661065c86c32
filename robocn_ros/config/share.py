"""Where the files that are installed beside the code are: config/ and launch/."""

from pathlib import Path

from robocn_ros.core.errors import RobocnError


def share_directory() -> Path:
    """The folder that holds config/ and launch/, in a checkout or after colcon or pip."""
    here = Path(__file__).resolve()
    for folder in (here.parents[2], *(parent / "share" / "robocn" for parent in here.parents)):
        if (folder / "package.xml").is_file() and (folder / "config").is_dir():
            return folder
    raise RobocnError(f"share/robocn/config is not in any folder above {here}: reinstall robocn.")
