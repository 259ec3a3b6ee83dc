"""The recorders under test, behind one interface, and the running and timing of commands."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build/release"
SCHEDWHY = str(BUILD / "schedwhy")
# tools/build-released makes it.
RELEASED_BUILD = BUILD.parent / "released/build/release"
WORKLOAD = str(BUILD / "tests/workload")


class BenchmarkError(Exception):
    pass


@dataclass
class Ran:
    out: str
    err: str
    seconds: float


def run(command: list[str]) -> Ran:
    start = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BenchmarkError(f"{' '.join(command)} failed: {done.stderr.strip()}")
    return Ran(done.stdout, done.stderr, time.perf_counter() - start)


def peak_megabytes(command: list[str]) -> float:
    run(["/usr/bin/time", "-o", "peak", "-f", "%M", *command])
    return int(Path("peak").read_text()) * 1024 / 1e6


@dataclass
class Recorded:
    switches: int
    lost: int


class Recorder:
    """Records nothing: the baseline."""

    name = "untraced"
    file = Path("none")

    def wrap(self, command: list[str]) -> list[str]:
        return command

    def attach(self, pid: int, command: list[str]) -> list[str]:
        """Records a running process for as long as the command takes."""
        return self.wrap(command)

    def inspect(self) -> Recorded:
        return Recorded(0, 0)

    def report_command(self) -> list[str]:
        raise BenchmarkError("there is no trace to read")

    def discard(self) -> None:
        # Before the kernel writes it back, which would disturb the next run.
        self.file.unlink(missing_ok=True)


class Perf(Recorder):
    name = "perf sched record"
    file = Path("perf.data")

    def wrap(self, command: list[str]) -> list[str]:
        # With its default buffers perf loses events on these workloads, which would flatter it.
        return ["perf", "sched", "record", "-m", "64M", "-o", str(self.file), "--", *command]

    def inspect(self) -> Recorded:
        stats = run(["perf", "report", "--stats", "-i", str(self.file)]).out
        switches = re.search(r"sched:sched_switch stats:\s+SAMPLE events:\s+(\d+)", stats)
        if switches is None:
            raise BenchmarkError("perf recorded no switches")
        return Recorded(int(switches[1]), sum(map(int, re.findall(r"\bLOST events:\s+(\d+)", stats))))

    def report_command(self) -> list[str]:
        return ["perf", "sched", "-i", str(self.file), "latency"]


class Runqlat(Recorder):
    """bpftrace's histogram of queue latency, which keeps no events."""

    name = "bpftrace runqlat"

    def wrap(self, command: list[str]) -> list[str]:
        # The script's only header is the kernel's, for a constant that is 0.
        lines = Path("/usr/sbin/runqlat.bt").read_text().replace("TASK_RUNNING", "0").splitlines()
        Path("runqlat.bt").write_text("\n".join(line for line in lines if not line.startswith("#")))
        return ["sh", "-c", 'bpftrace -o histogram -c "$*" runqlat.bt', "sh", *command]


class Bare(Recorder):
    """BPF programs that only read the clock and store a record, which no recorder can go below."""

    name = "only the clock and a bare record"

    def wrap(self, command: list[str]) -> list[str]:
        here = Path(__file__).parent
        if not Path("bare.o").exists():
            run(["clang", "-target", "bpfel", "-mcpu=v3", "-O2", "-g", f"-I{here.parents[1] / 'src'}",
                 "-idirafter", "/usr/include", "-c", str(here / "bare.bpf.c"), "-o", "bare.o"])
        return [sys.executable, "-I", str(here / "bare.py"), "bare.o", *command]


class TraceCmd(Recorder):
    """It records into an instance of its own, which it removes at its end."""

    name = "trace-cmd record"
    file = Path("trace.dat")

    @classmethod
    def if_it_works(cls) -> list[Recorder]:
        # trace-cmd turns this switch on, and a benchmark must not change the machine.
        switch = Path("/proc/sys/kernel/ftrace_enabled")
        try:
            if switch.exists() and switch.read_text().strip() != "1":
                raise BenchmarkError("it would set kernel.ftrace_enabled")
            run(cls().wrap(["true"]))
        except BenchmarkError as error:
            print(f"\ntrace-cmd is left out: {error}")
            return []
        finally:
            cls().discard()
        return [cls()]

    def __init__(self) -> None:
        self.instance = Path(f"/sys/kernel/tracing/instances/bench-{os.getpid()}")

    def wrap(self, command: list[str]) -> list[str]:
        events = ("sched_switch", "sched_waking", "sched_wakeup_new", "sched_migrate_task")
        return ["trace-cmd", "record", "-B", self.instance.name, "-b", "64000",
                *(word for event in events for word in ("-e", event)), "-o", str(self.file), *command]

    def discard(self) -> None:
        super().discard()
        if self.instance.exists():  # after a failure
            self.instance.rmdir()


class Schedwhy(Recorder):
    file = Path("trace.schedwhy")

    def __init__(self, source: str, *flags: str, name: str = "", program: str = SCHEDWHY) -> None:
        self.source = source
        self.program = program
        self.name = name or " ".join([f"schedwhy, {source}", *flags])
        self.record = [program, "record", "--quiet", "--keep-root", "--source", source, *flags]

    def wrap(self, command: list[str]) -> list[str]:
        return [*self.record, "--", *command]

    def attach(self, pid: int, command: list[str]) -> list[str]:
        return [*self.record, "-p", str(pid), "--", *command]

    def trace(self) -> Any:
        return json.loads(run([*self.report_command(), "--format", "json"]).out)["trace"]

    def inspect(self) -> Recorded:
        trace = self.trace()
        return Recorded(trace["switches"], trace["lost_events"])

    def report_command(self) -> list[str]:
        # All threads, as perf reports them.
        return [self.program, "summary", str(self.file), "--all",
                *(["--no-index"] if self.program == SCHEDWHY else [])]


class Flight(Schedwhy):
    """The flight recorder, which has the processes that `watch` has. It keeps the whole of a short run."""

    file = Path("trace-001.schedwhy")

    def __init__(self, source: str) -> None:
        super().__init__(source, "--last", "30s", "--save-at-end", name=f"schedwhy, {source} --last")


def released() -> Schedwhy:
    return Schedwhy("bpf", name="released, bpf", program=str(RELEASED_BUILD / "schedwhy"))
