"""How soon `watch` tells, what a stalled reader costs, and whether the flight recorder grows."""

import json
import re
import subprocess
import time
from pathlib import Path

from .recorders import SCHEDWHY, WORKLOAD, BenchmarkError, run
from .tables import print_table, quantile

SOURCES = ("bpf", "ftrace", "perf")
WATCH = [SCHEDWHY, "watch", "--keep-root", "--format", "json"]


def own_processes(pid: int) -> list[Path]:
    """The folders in /proc of schedwhy and its deputies."""
    folders = [Path(f"/proc/{pid}")]
    for child in run(["ps", "-o", "pid=,comm=", "--ppid", str(pid)]).out.splitlines():
        if child.endswith(" schedwhy"):
            folders.append(Path("/proc", child.split()[0]))
    return folders


def own_megabytes(pid: int) -> float:
    """Without the kernel's buffers, whose size is fixed."""
    kilobytes = 0
    for folder in own_processes(pid):
        found = re.search(r"Pss_Anon:\s+(\d+)", (folder / "smaps_rollup").read_text())
        if found is None:
            raise BenchmarkError("schedwhy ended early")
        kilobytes += int(found[1])
    return kilobytes * 1024 / 1e6


def latency(rounds: int) -> None:
    rows = [["Source", "Lines", "Median", "p99", "Worst"]]
    for source in SOURCES:
        command = [*WATCH, "--source", source, "--", WORKLOAD, "tickers", "10", str(rounds)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
            assert watcher.stdout is not None
            arrivals = [(time.monotonic_ns(), line) for line in watcher.stdout]
        delays = [(at - json.loads(line)["time_ns"]) / 1e6 for at, line in arrivals if line.startswith(b"{")]
        if not delays:
            raise BenchmarkError(f"watch --source {source} printed nothing")
        rows.append([source, f"{len(delays):,}", *(f"{quantile(delays, q):.1f} ms" for q in (0.5, 0.99, 1))])
    print_table("From an event to its line's arrival in a pipe: ten threads that wake every 10 ms.", rows)


def play_for_reader(reads: bool, rounds: int) -> list[str]:
    laps = Path("laps")
    laps.unlink(missing_ok=True)
    script = f'"$0" timed-ping-pong {rounds} >laps.part && mv laps.part {laps}'
    with subprocess.Popen([*WATCH, "--queued", "--", "sh", "-c", script + " && sleep 1", WORKLOAD],
                          stdout=subprocess.PIPE if not reads else subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as watcher:
        peak = 0.0
        while not laps.exists():
            time.sleep(0.2)
            peak = max(peak, own_megabytes(watcher.pid))
        _, warnings = watcher.communicate()
    missed = re.search(r"missed ([\d,]+) line", warnings)
    lost = re.search(r"([\d,]+) events? lost", warnings)
    times = [float(lap) for lap in laps.read_text().splitlines()[-1].split()]
    return [f"{rounds:,}", f"{quantile(times, 0.1):,.0f} ns", f"{peak:.1f} MB",
            missed[1] if missed else "0", lost[1] if lost else "0"]


def stalled_reader(_rounds: int) -> None:
    rows = [["Reader", "Rounds", "Target's time for a round", "Our memory", "Lines dropped", "Events lost"]]
    for name, reads, rounds in (("/dev/null", True, 100_000), ("stalled", False, 100_000),
                                ("stalled", False, 1_000_000)):
        rows.append([name, *play_for_reader(reads, rounds)])
    print_table("watch --queued on ping-pong, with a reader that takes nothing until the end.", rows)


def flight_memory(rounds: int) -> None:
    window = max(1, rounds // 3)
    rate = 2000
    readings = (1, 2, 3, 4, 8, 13)
    rows = [["Source", "Trigger", *(f"{count} × {window} s" for count in readings),
             "Threads in the last trace"]]
    for source, trigger in [*((source, "--longer-than") for source in SOURCES), ("bpf", "--deadline")]:
        command = [SCHEDWHY, "record", "--quiet", "--keep-root", "--source", source, "--last", f"{window}s",
                   trigger, "900ms", "--save-at-end", "--",
                   WORKLOAD, "churn", str(readings[-1] * window + 1), str(rate)]
        sizes = []
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
            start = time.monotonic()
            for count in readings:
                time.sleep(max(0, start + count * window - time.monotonic()))
                sizes.append(f"{own_megabytes(recorder.pid):.1f} MB")
        traces = sorted(Path().glob("trace-*.schedwhy"))
        if not traces:
            raise BenchmarkError(f"record --last --source {source} saved nothing")
        threads = json.loads(run([SCHEDWHY, "summary", "--format", "json", str(traces[-1])]).out)["threads"]
        rows.append([source, trigger, *sizes, f"{len(threads):,}"])
        for trace in traces:
            trace.unlink()
    print_table(f"The flight recorder's own memory, with up to {rate:,} new threads a second.", rows)
