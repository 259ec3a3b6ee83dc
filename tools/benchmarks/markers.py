"""What a marker costs the program that makes it."""

import os
import subprocess
import sys
from pathlib import Path

from .recorders import BUILD, WORKLOAD, Schedwhy, run
from .tables import print_table, quantile

LAPS = 40
FIRST_LAPS = 8  # of 2,000 markers each, in which a thread's ring is still being paged in
PYTHON_LAPS = f"""
import sys, time
sys.path.insert(0, {str(BUILD.parents[1] / "python")!r})
import schedwhy
for _ in range({LAPS}):
    start = time.perf_counter_ns()
    for _ in range(2000):
        schedwhy.frame("main loop")
    print((time.perf_counter_ns() - start) / 2000)
"""


def parse(output: str) -> list[float]:
    return [float(lap) for lap in output.split()]


def time_trace_marker() -> list[float]:
    instance = Path(f"/sys/kernel/tracing/instances/markers-bench-{os.getpid()}")
    instance.mkdir()
    try:
        with open(os.open(instance / "trace_marker", os.O_WRONLY), "wb") as marker:
            command = [WORKLOAD, "timed-writes", str(LAPS), str(marker.fileno())]
            return parse(subprocess.check_output(command, pass_fds=[marker.fileno()], text=True))
    finally:
        instance.rmdir()


def cost(rounds: int) -> None:
    recorder = Schedwhy("auto")
    times: dict[str, list[float]] = {}
    lost = 0
    for _ in range(rounds):
        for name, command in (("mark.h", [WORKLOAD, "timed-marks", str(LAPS)]),
                              ("Python", [sys.executable, "-B", "-c", PYTHON_LAPS])):
            times.setdefault(f"{name}, no one records", []).extend(parse(run(command).out)[1:])
            laps = parse(run(recorder.wrap(command)).out)
            lost += recorder.trace()["lost_marks"]
            recorder.discard()
            times.setdefault(f"{name}, recorded", []).extend(laps[FIRST_LAPS + 1:])
            if name == "mark.h":
                times.setdefault("mark.h, recorded, the first 16,384", []).extend(laps[1:FIRST_LAPS])
        times.setdefault("a write to trace_marker", []).extend(time_trace_marker())
    rows = [[name, f"{quantile(laps, 0.5):,.1f} ns"] for name, laps in times.items()]
    print_table(f"One marker with a name of 9 bytes; {lost} were lost.", [["Marker", "Median"], *rows])
