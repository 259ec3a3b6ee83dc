"""How much the recorder's own threads delay the programs beside them."""

import bisect
import csv
import io
import json
import os
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .recorders import SCHEDWHY, WORKLOAD, Flight, Perf, Recorder, Schedwhy, TraceCmd, released, run
from .sites import free_port, serving
from .tables import print_table, quantile

SECONDS = 2
LONGEST_ALLOWED_US = 200
# cyclictest counts longer latencies too, but keeps only the worst of them.
HISTOGRAM_US = 50_000
LOOPS = {"real time": ["--priority=80"], "normal": ["--policy=other"]}


@dataclass
class Latency:
    """How late a loop woke, in microseconds."""

    p99: float
    p999: float
    worst: float


@dataclass
class KeptOff:
    """For the waits of targets in which the recorder had their core, its time there in microseconds."""

    waits: int
    p99: float
    longest: float
    too_long: int
    lost: int


def beside_ping_pong(loop: list[str], *flags: str) -> list[str]:
    """The loop has the first core. The ping-pong fills the last, and gives a recorder much to do."""
    cyclictest = ["cyclictest", "--quiet", "--default-system", "--affinity=0", "--mainaffinity=0",
                  "--interval=1000", f"--duration={SECONDS}", *loop, *flags]
    return ["sh", "-c", f"timeout {SECONDS} {shlex.quote(WORKLOAD)} ping-pong 1e9 & "
            f"{shlex.join(cyclictest)} >/dev/null; wait"]


def _latencies(recorder: Recorder, loop: list[str]) -> list[float]:
    run(recorder.wrap(beside_ping_pong(loop, f"--histogram={HISTOGRAM_US}", "--json=loop.json")))
    recorder.discard()
    thread = json.loads(Path("loop.json").read_text())["thread"]["0"]
    counted = [float(value) for value, count in thread["histogram"].items() for _ in range(count)]
    return counted + [float(thread["max"])] * (thread["cycles"] - len(counted))


def loop_latency(rounds: int) -> dict[str, dict[str, Latency]]:
    """Returns the latencies by kind of loop, and then by recorder."""
    recorders = [Recorder(), Perf(), *TraceCmd.if_it_works(), released(), Schedwhy("bpf"),
                 Schedwhy("ftrace")]
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(rounds):
        for kind, loop in LOOPS.items():
            for recorder in recorders:
                samples[kind, recorder.name] += _latencies(recorder, loop)
    figures = {kind: {recorder.name: Latency(*(quantile(samples[kind, recorder.name], share)
                                               for share in (0.99, 0.999, 1)))
                      for recorder in recorders} for kind in LOOPS}
    print_table(f"How late cyclictest wakes at 1 kHz, over {rounds} runs of {SECONDS} s beside a ping-pong.",
                [["Loop", "Recorder", "p99", "p99.9", "Worst"],
                 *([kind, name, *(f"{value:,.0f} µs" for value in (late.p99, late.p999, late.worst))]
                   for kind, by_recorder in figures.items() for name, late in by_recorder.items())])
    return figures


def _spans(trace: Path, condition: str, *flags: str) -> dict[str, list[tuple[int, int]]]:
    """The intervals that meet the condition, by core and in time order."""
    query = f"SELECT cpu, start_ns, end_ns FROM intervals WHERE {condition} ORDER BY start_ns"
    spans = defaultdict(list)
    output = run([SCHEDWHY, "sql", str(trace), query, "--format", "csv", *flags]).out
    for row in csv.DictReader(io.StringIO(output)):
        spans[row["cpu"]].append((int(row["start_ns"]), int(row["end_ns"])))
    return spans


def times_kept_off(trace: Path) -> list[float]:
    """For each wait of a target for a core, sums the time of all the recorder's threads on that core."""
    # Shorter waits are too many to list, and none of them can be the longest.
    shortest_ns = 20_000
    # Until its exec, the command has the recorder's name.
    ours = _spans(trace, "state = 'running' AND thread_id IN "
                  "(SELECT id FROM threads WHERE name LIKE 'schedwhy%' AND NOT target)", "--all")
    times = []
    for cpu, waits in _spans(trace, f"state = 'queued' AND duration_ns >= {shortest_ns}").items():
        runs = ours[cpu]
        for start, end in waits:
            first = bisect.bisect_right(runs, start, key=lambda span: span[1])
            last = bisect.bisect_left(runs, end, key=lambda span: span[0])
            if taken := sum(min(end, to) - max(start, since) for since, to in runs[first:last]):
                times.append(taken / 1000)
    return times


def kept_off(rounds: int) -> dict[str, dict[str, KeptOff]]:
    """Returns the figures by workload, and then by recorder. They come from each recorder's own trace."""
    recorders = [released(), Schedwhy("bpf"), Schedwhy("ftrace"), Flight("bpf")]
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    lost: dict[tuple[str, str], int] = defaultdict(int)

    def measure(workload: str, recorder: Schedwhy, command: list[str]) -> None:
        run(command)
        times[workload][recorder.name] += times_kept_off(recorder.file)
        lost[workload, recorder.name] += recorder.inspect().lost
        recorder.discard()

    port = free_port()
    load = ["taskset", "-c", "1", "redis-benchmark", "-p", str(port), "-t", "get", "-n", "100000", "-q"]
    # With one core, the recorder has nowhere else to go.
    core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with serving(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port) as pid:
        for _ in range(rounds):
            for recorder in recorders:
                measure("a 1 kHz loop and a ping-pong", recorder,
                        recorder.wrap(beside_ping_pong(LOOPS["normal"])))
                measure("Redis", recorder, recorder.attach(pid, load))
                measure("Redis, on its core", recorder, [*core, *recorder.attach(pid, load)])
    figures = {workload: {name: KeptOff(len(values), quantile(values or [0], 0.99), max(values, default=0),
                                        sum(value > LONGEST_ALLOWED_US for value in values),
                                        lost[workload, name])
                          for name, values in by_recorder.items()} for workload, by_recorder in times.items()}
    print_table(f"The recorder's time on a core for which a target waits, over {rounds} runs.",
                [["Targets", "Recorder", "Waits", "p99", "Longest", f"Over {LONGEST_ALLOWED_US} µs", "Lost"],
                 *([workload, name, f"{off.waits:,}", f"{off.p99:,.0f} µs", f"{off.longest:,.0f} µs",
                    f"{off.too_long:,}", str(off.lost)]
                   for workload, by_recorder in figures.items() for name, off in by_recorder.items())])
    return figures
