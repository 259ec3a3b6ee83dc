"""The time and memory that it takes to read other tools' files."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .capture import MESSAGING
from .recorders import SCHEDWHY, WORKLOAD, Perf, peak_megabytes, run
from .tables import print_table, quantile


def _median_seconds(commands: list[list[str]], rounds: int) -> list[float]:
    """Taking turns, so that a busy moment of the host meets them all."""
    times = [[run(command).seconds for command in commands] for _ in range(max(rounds // 2, 1))]
    return [quantile(list(column), 0.5) for column in zip(*times)]


@dataclass
class ImportSpeed:
    times_perf: float
    megabytes: float


def beside_perf(rounds: int) -> dict[str, ImportSpeed]:
    """Returns the figures of each workload."""
    figures = {}
    workloads = {
        "ping-pong": [WORKLOAD, "ping-pong", "250000"],
        "ping-pong, ten times as long": [WORKLOAD, "ping-pong", "2500000"],
        "messaging --pipe": [*MESSAGING, "--pipe", "--nr_loops", "4000"],
    }
    rows = [["Workload", "Switches", "File", "perf", "schedwhy", "Times faster", "perf's memory", "Ours"]]
    for name, command in workloads.items():
        perf = Perf()
        run(perf.wrap(command))
        commands = [perf.report_command(), [SCHEDWHY, "summary", str(perf.file)]]
        switches = json.loads(run([*commands[1], "--format", "json"]).out)["trace"]["switches"]
        theirs, ours = _median_seconds(commands, rounds)
        their_memory, our_memory = map(peak_megabytes, commands)
        figures[name] = ImportSpeed(theirs / ours, our_memory)
        rows.append([name, f"{switches:,}", f"{perf.file.stat().st_size / 1e6:,.0f} MB",
                     f"{theirs * 1e3:,.0f} ms", f"{ours * 1e3:,.0f} ms", f"{theirs / ours:.1f}",
                     f"{their_memory:,.0f} MB", f"{our_memory:,.0f} MB"])
        perf.discard()
    print_table("summary and perf sched latency on the file of perf sched record, from start to exit.", rows)
    return figures


def text(rounds: int) -> None:
    printers = {
        "perf script": ["perf", "script", "-i", "perf.data"],
        "ftrace": [SCHEDWHY, "export", "perf.data", "--to-format", "ftrace"],
    }
    rows = [["Text", "Size", "MB a second", "Memory"]]
    file = Path("trace.txt")
    for laps in (50_000, 500_000):
        perf = Perf()
        run(perf.wrap([WORKLOAD, "ping-pong", str(laps)]))
        for name, printer in printers.items():
            # Without our own notes, which would spare the reader its inferences.
            with subprocess.Popen(printer, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as printing, \
                    file.open("wb") as saved:
                subprocess.run(["grep", "-av", "schedwhy_note"], stdin=printing.stdout, stdout=saved,
                               check=True)
            command = [SCHEDWHY, "summary", str(file)]
            megabytes = file.stat().st_size / 1e6
            speed = megabytes / _median_seconds([command], rounds)[0]
            rows.append([name, f"{megabytes:,.0f} MB", f"{speed:.0f}", f"{peak_megabytes(command):.0f} MB"])
            file.unlink()
        perf.discard()
    print_table("summary on the text of a ping-pong, from start to exit.", rows)
