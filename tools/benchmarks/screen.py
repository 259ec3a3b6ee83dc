"""How soon the terminal view shows an event, and what it costs."""

import contextlib
import fcntl
import os
import pty
import random
import select
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .recorders import SCHEDWHY, WORKLOAD, BenchmarkError, released
from .tables import print_table, quantile
from .watching import own_megabytes, own_processes

# Each wakes 100 times a second. That is one switch or two, as it follows another thread or an idle core.
TICKERS = 80
LOAD = [WORKLOAD, "tickers", str(TICKERS), "3600"]


@dataclass
class View:
    pid: int
    terminal: int

    def read(self, seconds: float, until: bytes = b"") -> bytes:
        """Stops early once `until` has come."""
        received = b""
        deadline = time.monotonic() + seconds
        while not (until and until in received) and (left := deadline - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                received += os.read(self.terminal, 1 << 16)
        if until not in received:
            raise BenchmarkError(f"the terminal view never showed {until.decode()}")
        return received

    def cpu_seconds(self) -> float:
        threads = [thread for folder in own_processes(self.pid) for thread in folder.glob("task/*")]
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


@contextlib.contextmanager
def watching(arguments: list[str], columns: int = 80, rows: int = 24,
             program: str = SCHEDWHY) -> Iterator[View]:
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    with subprocess.Popen([program, "watch", "--keep-root", *arguments], stdin=far, stdout=far, stderr=far,
                          env={"TERM": "xterm-256color", "LANG": "C.UTF-8"}) as watcher:
        view = View(watcher.pid, near)
        try:
            view.read(10, b"LIVE")
            yield view
        finally:
            watcher.terminate()
            while watcher.poll() is None:
                view.read(0.1)
            os.close(near)
            os.close(far)


def switches() -> int:
    lines = Path("/proc/stat").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("ctxt"))


def latency(rounds: int) -> None:
    """The event is a thread's new name, since that can be told in the bytes that reach the terminal."""
    rows = [["Source", "Events", "Median", "p99", "Worst"]]
    tid = threading.get_native_id()
    own_name = Path(f"/proc/self/task/{tid}/comm")
    before = own_name.read_text().strip()
    for source in ("bpf", "ftrace"):
        delays = []
        with watching(["--source", source, "--thread", str(tid), "-a", "--", *LOAD]) as view:
            view.read(1)
            for count in range(30 * rounds):
                name = ("abcdefgh", "ijklmnop")[count % 2]
                view.read(random.uniform(0, 0.05))
                start = time.monotonic()
                own_name.write_text(name)
                view.read(5, name.encode())
                delays.append((time.monotonic() - start) * 1e3)
        own_name.write_text(before)
        rows.append([source, str(len(delays)), *(f"{quantile(delays, q):.1f} ms" for q in (0.5, 0.99, 1))])
    print_table("From an event to its arrival in the terminal, beside 10,000 switches a second.", rows)


def cost(rounds: int) -> dict[str, float]:
    """Returns the share of a core for each case, such as "a command, 80×24"."""
    shares = {}
    rows = [["Watching", "Terminal", "Switches/s", "Of a core", "Output"]]
    cases: list[tuple[str, list[str], tuple[int, int], str]] = [
        ("a command", [], (80, 24), SCHEDWHY), ("a command", [], (200, 60), SCHEDWHY),
        ("the whole system", ["-a"], (80, 24), SCHEDWHY),
        ("a command, by ftrace", ["--source", "ftrace"], (80, 24), SCHEDWHY)]
    cases.insert(0, ("a command, released", [], (80, 24), released().program))
    for name, arguments, size, program in cases:
        with watching([*arguments, "--", *LOAD], *size, program) as view:
            view.read(size[0] * 0.05 + 1)  # until the lanes scroll
            used, switched = view.cpu_seconds(), switches()
            output = len(view.read(rounds))
            terminal = f"{size[0]}×{size[1]}"
            share = shares[f"{name}, {terminal}"] = (view.cpu_seconds() - used) / rounds
            rows.append([name, terminal, f"{(switches() - switched) / rounds:,.0f}", f"{share:.2%}",
                         f"{output / rounds / 1e3:.1f} kB/s"])
    print_table(f"The terminal view, capture included, on {TICKERS} threads that wake every 10 ms.", rows)
    return shares


def memory(rounds: int) -> None:
    readings = [count * rounds for count in (2, 4, 8, 12, 16)]
    rows = [["Workload", *(f"{seconds} s" for seconds in readings)]]
    for name, command in (("10,000 switches a second", LOAD),
                          ("1,000 new threads a second", [WORKLOAD, "churn", "3600", "1000"])):
        rows.append([name])
        with watching(["--", *command]) as view:
            start = time.monotonic()
            for seconds in readings:
                view.read(start + seconds - time.monotonic())
                rows[-1].append(f"{own_megabytes(view.pid):.0f} MB")
    print_table("The terminal view's own memory. It keeps up to 30 s of the past.", rows)
