"""Runs the chosen benchmarks and prints a table for each."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from . import (capture, disturbance, flows, importing, large, library, markers, profiling, reading, scale,
               screen, sites, targets, viewer, watching)
from .recorders import BenchmarkError, run

BENCHMARKS: dict[str, Callable[[int], object]] = {
    "targets": targets.all_targets,
    "ping-pong": capture.ping_pong,
    "messaging": capture.messaging,
    "kept-off": disturbance.kept_off,
    "loop-latency": disturbance.loop_latency,
    "sites-ping-pong": sites.ping_pong,
    "sites-size": sites.file_size,
    "redis": sites.redis,
    "nginx": sites.nginx,
    "start": capture.start,
    "guest": capture.in_guest,
    "sampling": capture.sampling,
    "markers": markers.cost,
    "summary": reading.size_and_speed,
    "memory": reading.memory,
    "large": large.questions,
    "short-lived": large.short_lived_threads,
    "commands": scale.commands,
    "growth": scale.growth,
    "flows": flows.accuracy,
    "flows-gstreamer": flows.gstreamer,
    "flows-nginx": flows.nginx,
    "import": importing.beside_perf,
    "import-text": importing.text,
    "processes": profiling.processes,
    "stacks": profiling.stacks,
    "viewer": viewer.speed,
    "watch-latency": watching.latency,
    "screen-latency": screen.latency,
    "screen-cost": screen.cost,
    "screen-memory": screen.memory,
    "stalled-reader": watching.stalled_reader,
    "flight-memory": watching.flight_memory,
    "frames": library.frames,
    "library-memory": library.memory,
}


def describe_machine() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    model = named[1] if named else platform.machine()
    perf = run(["perf", "--version"]).out.strip()
    return f"{model}, {os.cpu_count()} cores, Linux {platform.release()}, {perf}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bench", description="Measures schedwhy beside perf.")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"{', '.join(BENCHMARKS)}; all but the first by default")
    parser.add_argument("--rounds", type=int, default=9, help="how often each measurement is repeated")
    parser.add_argument("--quick", action="store_true",
                        help="only the targets, with three rounds and smaller traces, in under ten minutes")
    options = parser.parse_args()
    if options.quick and options.names:
        parser.error("--quick takes no names")
    for name in options.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark named {name}")

    print(describe_machine())
    try:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            if options.quick:
                targets.all_targets(3, quick=True)
                return 0
            # The targets repeat other benchmarks.
            for name in options.names or [name for name in BENCHMARKS if name != "targets"]:
                BENCHMARKS[name](options.rounds)
    except (BenchmarkError, subprocess.SubprocessError) as error:
        print(f"tools/bench: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
