"""ps, top, record -g and report beside procps and perf."""

import os
import re
import subprocess
from pathlib import Path

from .recorders import BUILD, SCHEDWHY, WORKLOAD, BenchmarkError, run
from .tables import print_table, quantile


def _cpu_seconds(command: list[str]) -> float:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise BenchmarkError(f"{' '.join(command)} failed")
    return float(usage.ru_utime + usage.ru_stime)


def _refresh_seconds(top: list[str]) -> float:
    """Without the start and the first refreshes."""
    return (_cpu_seconds([*top, "-d", "0.1", "-n", "12"]) - _cpu_seconds([*top, "-d", "0.1", "-n", "2"])) / 10


def processes(rounds: int) -> None:
    commands = ["ps -eo pid,ppid,user,stat,pcpu,pmem,vsz,rss,time,comm",
                "ps -eo user,pid,thcount,priority,size,vsz,pcpu,pmem,cputime,etime,cmd",
                "ps -eL", "top -b", "top -b -H"]
    rows = [["Command", "procps", "schedwhy", "Share"]]
    with subprocess.Popen([WORKLOAD, "sleepers", "2000", "5"], stdout=subprocess.PIPE) as crowd:
        try:
            assert crowd.stdout is not None
            crowd.stdout.readline()
            for command in commands:
                measure = _refresh_seconds if command.startswith("top") else _cpu_seconds
                count = rounds if measure is _cpu_seconds else max(rounds // 3, 1)
                pairs = [(measure(command.split()), measure([SCHEDWHY, *command.split()]))
                         for _ in range(count)]
                theirs, ours = (quantile(list(times), 0.5) for times in zip(*pairs))
                rows.append([f"`{command}`", f"{theirs * 1e3:.1f} ms", f"{ours * 1e3:.1f} ms",
                             f"{ours / theirs:.2f}"])
        finally:
            crowd.kill()
    print_table("CPU time on 2,000 processes with 10,000 threads; for top, of one refresh.", rows)


def stacks(rounds: int) -> None:
    Path("unit.cpp").write_text(
        "#include <regex>\nbool f(char* s) { return regex_match(s, std::regex(s)); }\n")
    workloads = {
        "two functions": [str(BUILD / "tests/profiled"), "split", "5"],
        "a compiler": ["g++", "-O2", "-c", "unit.cpp"],
    }
    rows = [["Workload", "Tool", "Samples", "File", "Times smaller", "report --stdio", "Times faster"]]
    for name, command in workloads.items():
        run(["perf", "record", "-N", "--call-graph", "dwarf", "-F", "999", "-o", "perf.data", "--", *command])
        run([SCHEDWHY, "record", "-q", "--keep-root", "-g", "-F", "999", "--", *command])
        figures: list[tuple[int, float]] = []
        for tool, file in (("perf", Path("perf.data")), (SCHEDWHY, Path("trace.schedwhy"))):
            # Looking up inlined functions takes perf minutes on the compiler. We do it when recording.
            options = ["--no-inline"] if tool == "perf" else []
            reports = [run([tool, "report", "--stdio", *options]) for _ in range(max(rounds // 3, 1))]
            samples = re.search(r"^# Samples: (\S+)", reports[0].out, re.MULTILINE)
            figures.append((file.stat().st_size, quantile([report.seconds for report in reports], 0.5)))
            (perf_size, perf_seconds), (size, seconds) = figures[0], figures[-1]
            rows.append([name, Path(tool).name, samples[1] if samples else "?", f"{size / 1e3:,.0f} kB",
                         f"{perf_size / size:.0f}", f"{seconds * 1e3:,.0f} ms",
                         f"{perf_seconds / seconds:.1f}"])
            file.unlink()
    print_table("record -g beside perf record --call-graph dwarf, both at 999 Hz.", rows)
