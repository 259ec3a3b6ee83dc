"""What the sites of waits cost, beside the released program and perf."""

import contextlib
import os
import re
import socket
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from .capture import MESSAGING, SwitchCost, switch_costs
from .recorders import WORKLOAD, Bare, BenchmarkError, Perf, Recorder, Schedwhy, released, run
from .tables import print_table, quantile


def contenders() -> list[Recorder]:
    return [Recorder(), Perf(), released(), Schedwhy("bpf", "--no-sites"), Schedwhy("bpf"),
            Schedwhy("ftrace", "--no-sites"), Schedwhy("ftrace")]


def ping_pong(rounds: int) -> dict[str, SwitchCost]:
    """The machine's speed drifts by more than the cost, so each lap counts relative to one without switches.

    The turns are short and many. The two halves of the run show how sure a figure is.
    """
    # A small cost takes more turns to measure, and the other recorders take longer to start.
    turns_of_bpf = 8
    # A recorder copies stacks until it has learnt them, which takes two polls. A lap takes about 1 ms.
    learning_laps, counted_laps = 140, 50
    command = [WORKLOAD, "paired-ping-pong", str(learning_laps + counted_laps)]
    recorders = [*contenders(), Bare()]
    cheap = [one for one in recorders if "bpf" in one.name or one.name in (Recorder.name, Bare.name)]
    turns: dict[str, list[float]] = {recorder.name: [] for recorder in recorders}
    speeds: list[float] = []
    for recorder in rounds * (recorders + (turns_of_bpf - 1) * cheap):
        laps = [float(word) for word in run(recorder.wrap(command)).out.split()[2 * learning_laps:]]
        recorder.discard()
        # A round is two switches.
        turns[recorder.name].append(median(lap / 2 / alone for lap, alone in zip(laps[::2], laps[1::2])))
        speeds += laps[1::2]

    def added(part: Callable[[list[float]], list[float]]) -> dict[str, float]:
        times = {name: median(part(own)) * median(speeds) for name, own in turns.items()}
        base = times.pop(Recorder.name)
        return {name: time - base for name, time in times.items()}

    costs = switch_costs(added(lambda own: own))
    first, second = added(lambda own: own[:(len(own) + 1) // 2]), added(lambda own: own[len(own) // 2:])
    untraced = median(turns[Recorder.name]) * median(speeds)
    print_table(f"Ping-pong on one core: {untraced:,.0f} ns a switch untraced.",
                [["Recorder", "Added to a switch", "In each half", "Of perf's", "Times the bare record"],
                 *([name, f"{cost.added_ns:,.0f} ns", f"{first[name]:,.0f}, {second[name]:,.0f}",
                    f"{cost.of_perf:.2f}", f"{cost.of_bare:.2f}"] for name, cost in costs.items())])
    return costs


def file_size(rounds: int) -> dict[str, float]:
    """Returns the bytes a switch, by the recorder's name."""
    sizes: dict[str, list[tuple[int, int]]] = {}
    for _ in range(rounds):
        for recorder in contenders()[1:]:
            run(recorder.wrap([*MESSAGING, "--nr_loops", "400"]))
            sizes.setdefault(recorder.name, []).append((recorder.file.stat().st_size,
                                                        recorder.inspect().switches))
            recorder.discard()
    figures = {name: quantile([size / count for size, count in runs], 0.5) for name, runs in sizes.items()}
    print_table("The file of perf bench sched messaging, at the median.",
                [["Recorder", "File", "Switches", "Bytes a switch"],
                 *([name, f"{quantile([size for size, _ in runs], 0.5) / 1000:,.0f} kB",
                    f"{quantile([count for _, count in runs], 0.5):,.0f}", f"{figures[name]:.1f}"]
                   for name, runs in sizes.items())])
    return figures


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serving(command: list[str], port: int, cores: str = "0") -> Iterator[int]:
    """Runs a server on these cores, and gives its pid."""
    with subprocess.Popen(["taskset", "-c", cores, *command], stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(100):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            else:
                raise BenchmarkError(f"{command[0]} did not start")
            yield server.pid
        finally:
            server.terminate()


def _compare_throughput(title: str, pid: int, load: list[str], parse: Callable[[str], float],
                        rounds: int) -> None:
    """The machine's speed drifts, so each recording is compared with the untraced runs on both sides."""
    recorders = [recorder for recorder in contenders()[1:] if "ftrace --no-sites" not in recorder.name]
    losses: dict[str, list[float]] = {recorder.name: [] for recorder in recorders}
    lost = dict.fromkeys(losses, 0)
    load = ["taskset", "-c", "1", *load]
    untraced = [parse(run(load).out)]
    for _ in range(rounds):
        for recorder in recorders:
            rate = parse(run(recorder.attach(pid, load)).out)
            lost[recorder.name] += recorder.inspect().lost
            recorder.discard()
            untraced.append(parse(run(load).out))
            losses[recorder.name].append(1 - 2 * rate / sum(untraced[-2:]))
    print_table(f"{title}: {quantile(untraced, 0.5):,.0f} requests a second untraced.",
                [["Recorder", "Throughput lost", "Quartiles", "Lost"],
                 *([name, f"{quantile(shares, 0.5):.1%}",
                    f"{quantile(shares, 0.25):.1%} to {quantile(shares, 0.75):.1%}", str(lost[name])]
                   for name, shares in losses.items())])


def _number_in(pattern: str) -> Callable[[str], float]:
    return lambda output: float(re.findall(pattern, output)[-1])


def redis(rounds: int) -> None:
    port = free_port()
    with serving(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port) as pid:
        _compare_throughput("Redis under redis-benchmark", pid,
                            ["redis-benchmark", "-p", str(port), "-t", "get", "-n", "100000", "--csv"],
                            _number_in(r'"GET","([\d.]+)"'), rounds)


def nginx(rounds: int) -> None:
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path temp; " for kind in kinds)
    Path("nginx.conf").write_text(
        "daemon off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; return 200 hello; }} }}\n")
    with serving(["nginx", "-p", os.getcwd(), "-c", "nginx.conf", "-e", "stderr"], port) as pid:
        load = ["wrk", "-t1", "-c32", "-d1s", f"http://127.0.0.1:{port}/"]
        _compare_throughput("nginx under wrk", pid, load, _number_in(r"Requests/sec:\s+([\d.]+)"), rounds)
