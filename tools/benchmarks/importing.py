"""The time and memory that it takes to read other tools' files."""

import json
import subprocess
from pathlib import Path

from .capture import MESSAGING
from .large import BUILDS
from .recorders import SCHEDWHY, WORKLOAD, Perf, peak_megabytes, run
from .tables import print_table, quantile


def _median_seconds(commands: list[list[str]], rounds: int) -> list[float]:
    """Taking turns, so that a busy moment of the host meets them all."""
    times = [[run(command).seconds for command in commands] for _ in range(max(rounds // 2, 1))]
    return [quantile(list(column), 0.5) for column in zip(*times)]


def beside_perf(rounds: int, quick: bool = False, tenfold: bool = True) -> dict[str, dict[str, float]]:
    """Returns the speeds as multiples of perf's, by workload and build."""
    workloads = {
        "ping-pong": [WORKLOAD, "ping-pong", "250000"],
        "messaging --pipe": [*MESSAGING, "--pipe", "--nr_loops", "1500" if quick else "4000"],
    }
    if tenfold:
        workloads["ping-pong, ten times as long"] = [WORKLOAD, "ping-pong", "2500000"]
    figures = {}
    rows = [["Workload", "Switches", "File", "Program", "Time", "Times perf", "Memory"]]
    for name, command in workloads.items():
        perf = Perf()
        run(perf.wrap(command))
        commands = {"perf": perf.report_command(),
                    **{build.name: [build.program, "summary", str(perf.file)] for build in BUILDS}}
        switches = json.loads(run([*commands["schedwhy"], "--format", "json"]).out)["trace"]["switches"]
        seconds = dict(zip(commands, _median_seconds(list(commands.values()), rounds)))
        figures[name] = {program: seconds["perf"] / taken for program, taken in seconds.items()}
        rows += [[name, f"{switches:,}", f"{perf.file.stat().st_size / 1e6:,.0f} MB", program,
                  f"{seconds[program] * 1e3:,.0f} ms", f"{figures[name][program]:.1f}",
                  f"{peak_megabytes(words):,.0f} MB"] for program, words in commands.items()]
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
