"""Draws a small labelled set of images, and writes its report: report.py FOLDER"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import headrace as hr

# A name, and how many corners.
SHAPES = [("triangle", 3), ("square", 4), ("pentagon", 5), ("hexagon", 6), ("circle", 60)]


def draw(corners: int, rng: np.random.Generator) -> np.ndarray:
    y, x = np.mgrid[-1:1:96j, -1:1:96j] + rng.uniform(-0.12, 0.12, (2, 1, 1))
    sector = 2 * np.pi / corners
    angle = (np.arctan2(y, x) + rng.uniform(0, sector)) % sector - sector / 2
    reach = np.hypot(x, y) * np.cos(angle) / np.cos(sector / 2)
    inside = np.clip((rng.uniform(0.55, 0.8) - reach) * 40, 0, 1)[..., None]
    hue = np.cos(rng.uniform(0, 2 * np.pi) + np.array([0, 2.1, 4.2]))
    return (inside * (135 + 75 * hue) + (1 - inside) * (228 + 16 * hue)).astype(np.uint8)


def rows(count: int) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    for _ in range(count):
        name, corners = SHAPES[rng.choice(5, p=[0.3, 0.25, 0.2, 0.1, 0.15])]
        yield {
            "image": draw(corners, rng).ravel(),
            "label": name,
            "quality": rng.beta(6, 2) if rng.random() < 0.8 else None,
            "tokens": rng.zipf(1.4, int(rng.gamma(4, 8)) + 1) % 50_000,
        }


def main(folder: Path) -> None:
    schema = {
        "image": hr.Feature("uint8", (96, 96, 3)),
        "label": hr.Feature("string"),
        "quality": hr.Feature("float32", nullable=True),
        "tokens": hr.Feature("int32", (None,)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    hr.convert(rows(2000), folder / "shapes.hrp", schema=schema)
    command = [sys.executable, "-m", "headrace", "report", "shapes.hrp", "-o", "shapes.html"]
    subprocess.check_call(command, cwd=folder)
    print("Open", folder / "shapes.html")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
