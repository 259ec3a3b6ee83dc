"""What recording costs the traced program. Recorders take turns, so that drift hits them alike."""

import json
import os
import re
import resource
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from .recorders import BUILD, SCHEDWHY, WORKLOAD, Bare, Perf, Recorder, Runqlat, Schedwhy, released, run
from .tables import print_table, quantile

MESSAGING = ["perf", "bench", "sched", "messaging"]
ROUNDS_OF_PING_PONG = 50_000


@dataclass
class Samples:
    times: list[float] = field(default_factory=list)
    switches: list[float] = field(default_factory=list)
    lost: int = 0


@dataclass
class SwitchCost:
    added_ns: float
    of_perf: float
    of_bare: float


def switch_costs(added_ns: dict[str, float]) -> dict[str, SwitchCost]:
    return {name: SwitchCost(time, time / added_ns[Perf.name], time / added_ns[Bare.name])
            for name, time in added_ns.items()}


def take_turns(command: list[str], rounds: int, parse: Callable[[str], list[float]],
               *others: Recorder) -> dict[str, Samples]:
    recorders = [Recorder(), Perf(), *(Schedwhy(source) for source in ("bpf", "ftrace", "perf")), *others]
    results = {recorder.name: Samples() for recorder in recorders}
    for _ in range(rounds):
        for recorder in recorders:
            samples = results[recorder.name]
            samples.times += parse(run(recorder.wrap(command)).out)
            recorded = recorder.inspect()
            recorder.discard()
            samples.switches.append(recorded.switches)
            samples.lost += recorded.lost
    return results


def parse_laps(output: str) -> list[float]:
    """The nanoseconds for each switch, lap by lap."""
    *counters, laps = output.strip().splitlines()
    switches = sum(thread["voluntary"] + thread["involuntary"] for thread in map(json.loads, counters))
    per_round = switches / ROUNDS_OF_PING_PONG
    return [float(lap) / per_round for lap in laps.split()]


def ping_pong(rounds: int) -> dict[str, SwitchCost]:
    results = take_turns([WORKLOAD, "timed-ping-pong", str(ROUNDS_OF_PING_PONG)], rounds, parse_laps,
                         Runqlat(), Bare())
    times = {name: quantile(samples.times, 0.1) for name, samples in results.items()}
    base = times.pop(Recorder.name)
    costs = switch_costs({name: time - base for name, time in times.items()})
    print_table(f"Ping-pong on one core: {base:,.0f} ns a switch untraced.",
                [["Recorder", "Added to a switch", "Of perf's", "Lost"],
                 *([name, f"{cost.added_ns:,.0f} ns", f"{cost.of_perf:.2f}", str(results[name].lost)]
                   for name, cost in costs.items())])
    return costs


def messaging(rounds: int) -> None:
    def parse(output: str) -> list[float]:
        return [float(seconds) for seconds in re.findall(r"Total time: ([\d.]+)", output)]

    results = take_turns([*MESSAGING, "--pipe", "--nr_loops", "200"], 3 * rounds, parse)
    base = quantile(results.pop(Recorder.name).times, 0.25)
    cores = len(os.sched_getaffinity(0))

    def added(samples: Samples) -> float:
        return (quantile(samples.times, 0.25) - base) * cores * 1e9 / quantile(samples.switches, 0.25)

    rows = [["Recorder", "Throughput lost", "Added to a switch", "Of perf's", "Lost"]]
    for name, samples in results.items():
        rows.append([name, f"{1 - base / quantile(samples.times, 0.25):.1%}", f"{added(samples):,.0f} ns",
                     f"{added(samples) / added(results[Perf.name]):.2f}", str(samples.lost)])
    print_table(f"perf bench sched messaging on all cores, recorder included: {base:.3f} s untraced.", rows)


def in_guest(rounds: int) -> None:
    """trace-cmd uses the machine's main trace buffer, so it gets a machine of its own.

    Emulated time varies twofold with the host, so the guest's clock counts instructions.
    """
    events = "-e sched_switch -e sched_waking -e sched_wakeup_new -e sched_migrate_task"
    wrappers = {Recorder.name: "", Perf.name: "perf sched record -q -m 64M -o perf.data --",
                "trace-cmd record": f"trace-cmd record -b 64000 {events}",
                "schedwhy, bpf": "schedwhy record -q --source bpf --",
                "schedwhy, ftrace": "schedwhy record -q --source ftrace --"}
    script = "set -e\nmount -t tracefs tracefs /sys/kernel/tracing\n" + max(rounds // 9, 1) * "".join(
        f"{wrapper} /opt/schedwhy/tests/workload timed-ping-pong 20000 >laps\n"
        f"echo \"{name}: $(grep '^[0-9.]* [0-9.]* [0-9]' laps)\"\n" for name, wrapper in wrappers.items())
    output = run([str(BUILD.parents[1] / "tools/vm-test"), "--guest", "amd64", "--no-build", "--run", script,
                  "--count-instructions", "--add", "/usr/bin/perf", "--add", "/usr/bin/trace-cmd"]).out
    laps: dict[str, list[float]] = {name: [] for name in wrappers}
    for line in output.splitlines():
        name, numbers = line.split(":")
        laps[name] += map(float, numbers.split())
    cost = {name: quantile(numbers, 0.1) for name, numbers in laps.items()}
    base = cost.pop(Recorder.name)
    print_table(f"Ping-pong in an emulated guest: {base:,.0f} instructions a round untraced.",
                [["Recorder", "Instructions added to a round", "Of perf's"],
                 *([name, f"{count - base:,.0f}", f"{(count - base) / (cost[Perf.name] - base):.2f}"]
                   for name, count in cost.items())])


def start(rounds: int) -> dict[str, float]:
    """Returns the median milliseconds, by recorder."""
    commands = {Perf.name: ["perf", "sched", "record", "--", "true"]}
    commands["released, auto"] = [released().program, "record", "--", "true"]
    for source in ("auto", "ftrace", "perf"):
        commands[f"schedwhy, {source}"] = [SCHEDWHY, "record", "--source", source, "--", "true"]
    commands["schedwhy, auto --no-sites"] = [SCHEDWHY, "record", "--no-sites", "--", "true"]
    times = [[run(command).seconds for command in commands.values()] for _ in range(rounds)]
    medians = {name: quantile(list(column), 0.5) * 1e3 for name, column in zip(commands, zip(*times))}
    print_table("record -- true from start to exit, with our summary.",
                [["Recorder", "Median"], *([name, f"{time:,.0f} ms"] for name, time in medians.items())])
    return medians


def sampling(_rounds: int) -> None:
    seconds = 10
    with subprocess.Popen([WORKLOAD, "tickers", "100", str(seconds + 1)], stdout=subprocess.PIPE) as target:
        assert target.stdout is not None
        target.stdout.readline()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run([SCHEDWHY, "record", "--quiet", "--source", "proc", "-p", str(target.pid), "-d", f"{seconds}s"])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size = Path("trace.schedwhy").stat().st_size
    Schedwhy("proc").discard()
    print_table("Sampling 100 threads that all run between any two samples.",
                [["Recorder", "Of one core", "File"],
                 ["schedwhy, proc", f"{used / seconds:.2%}", f"{size / seconds / 1000:.1f} kB/s"]])
