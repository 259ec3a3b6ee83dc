"""The viewer in Chromium, on generated traces."""

import json
from pathlib import Path

from .recorders import BUILD, run
from .scale import generate
from .tables import print_table, quantile


def speed(_rounds: int) -> None:
    rows = [["Switches", "Threads", "Cores", "First picture", "Findings", "Zoom, p50", "p95",
             "A frame of scrolling, p95", "Server's memory"]]
    for switches, threads, cores, seconds in [(10**7, 8, 4, 60), (10**7, 400, 8, 60), (10**7, 5000, 16, 60),
                                              (10**8, 400, 8, 3600)]:
        generate(switches, threads, cores, seconds)
        script = BUILD.parents[1] / "tests/browser/measure.mjs"
        taken = json.loads(run(["node", str(script), "generated"]).out)
        times = [taken["firstPicture"], taken["findings"], quantile(taken["zooms"], 0.5),
                 quantile(taken["zooms"], 0.95), quantile(taken["frames"], 0.95)]
        rows.append([f"{switches:,}", f"{threads:,}", str(cores), *(f"{time:,.0f} ms" for time in times),
                     f"{taken['peak'] / 1e6:.0f} MB"])
        Path("generated").unlink()
    print_table("view in headless Chromium without a GPU, at 1600 by 1000.", rows)
