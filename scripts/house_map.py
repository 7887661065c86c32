"""Writes Nav2's map of the simulated house: `scripts/env python scripts/house_map.py`."""

from pathlib import Path

import numpy as np

from robocn_ros.terrain.courses.house import house

FOLDER = Path(__file__).parents[1] / "examples"
RESOLUTION = 0.05
HIGHEST_STEP = 0.1  # m: the rug and the sills are floor, and the stairs are an obstacle


def files():
    """The contents of each file, by name."""
    course = house()
    low, high = course.bounds[:, :2].round(6)
    xs, ys = (np.arange(a + RESOLUTION / 2, b, RESOLUTION) for a, b in zip(low, high, strict=True))
    # An image's first row is its top.
    occupied = course.heights(xs[None, :], ys[::-1, None]) > HIGHEST_STEP
    image = (
        f"P5 {len(xs)} {len(ys)} 255\n".encode() + np.where(occupied, 0, 254).astype("u1").tobytes()
    )
    description = f"""\
# The map of terrain:=house, written by scripts/house_map.py. The robot starts at its origin.
image: house_map.pgm
resolution: {RESOLUTION}
origin: [{low[0]}, {low[1]}, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
"""
    return {"house_map.pgm": image, "house_map.yaml": description.encode()}


if __name__ == "__main__":
    for name, content in files().items():
        (FOLDER / name).write_bytes(content)
