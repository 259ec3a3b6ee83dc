"""The viewer in Chromium, on generated traces."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from .large import BUILDS
from .recorders import run
from .tables import print_table, quantile

# Switches, threads and cores.
Shape = tuple[int, int, int]
SHAPES = [(10**7, 8, 4), (10**7, 400, 8), (10**7, 5000, 16), (10**8, 400, 8)]


@dataclass
class ViewerSpeed:
    first_picture_ms: float
    zoom_p95_ms: float


def speed(_rounds: int, shapes: Sequence[Shape] = SHAPES) -> dict[tuple[str, Shape], ViewerSpeed]:
    """Returns the figures by build and shape."""
    figures = {}
    rows = [["Switches", "Threads", "Cores", "Program", "First picture", "Findings", "Zoom, p50", "p95",
             "A frame of scrolling, p95", "Server's memory"]]
    for shape in shapes:
        for build in BUILDS:
            # Each page has a script of its own. The release's uses today's packages.
            script = build.folder.parents[1] / "tests/browser/measure.mjs"
            taken = json.loads(run(["node", str(script), str(build.generate(*shape))]).out)
            times = [taken["firstPicture"], taken["findings"], quantile(taken["zooms"], 0.5),
                     quantile(taken["zooms"], 0.95), quantile(taken["frames"], 0.95)]
            figures[build.name, shape] = ViewerSpeed(times[0], times[3])
            rows.append([*(f"{count:,}" for count in shape), build.name,
                         *(f"{time:,.0f} ms" for time in times), f"{taken['peak'] / 1e6:.0f} MB"])
    print_table("view in headless Chromium without a GPU, at 1600 by 1000.", rows)
    return figures
