"""The size of a trace, and the time and memory that it takes to read."""

from dataclasses import dataclass

from .capture import MESSAGING
from .recorders import SCHEDWHY, WORKLOAD, Perf, Schedwhy, peak_megabytes, run
from .scale import long_stalls
from .sites import free_port, serving
from .tables import print_table, quantile


@dataclass
class FullPass:
    times_perf: float
    bytes_a_switch: float


def _measure_full_pass(name: str, command: list[str], server: int | None, rounds: int,
                       rows: list[list[str]]) -> FullPass:
    """Adds a row for perf and one for schedwhy."""
    speeds: list[float] = []
    for recorder in (Perf(), Schedwhy("bpf")):
        run(recorder.wrap(command) if server is None else recorder.attach(server, command))
        recorded = recorder.inspect()
        times = [run(recorder.report_command()).seconds for _ in range(max(rounds // 3, 1))]
        speeds.append(recorded.switches / quantile(times, 0.5))
        figures = FullPass(speeds[-1] / speeds[0], recorder.file.stat().st_size / recorded.switches)
        rows.append([name, recorder.name, f"{recorded.switches:,}", str(recorded.lost),
                     f"{figures.bytes_a_switch:.1f}", f"{speeds[-1] / 1e6:.2f}", f"{figures.times_perf:.1f}"])
        recorder.discard()
    return figures


def size_and_speed(rounds: int) -> dict[str, FullPass]:
    """Returns schedwhy's figures for each workload."""
    workloads = {
        "ping-pong": [WORKLOAD, "ping-pong", "500000"],
        "messaging": [*MESSAGING, "--nr_loops", "2000"],
        "messaging --pipe": [*MESSAGING, "--pipe", "--nr_loops", "4000"],
    }
    rows = [["Workload", "Recorder", "Switches", "Lost", "Bytes a switch", "M switches/s", "Times perf"]]
    figures = {name: _measure_full_pass(name, command, None, rounds, rows)
               for name, command in workloads.items()}
    port = free_port()
    with serving(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port) as pid:
        # With one client, the server sleeps after every request.
        load = ["taskset", "-c", "1", "redis-benchmark", "-p", str(port), "-c", "1", "-t", "get",
                "-n", "100000", "--csv"]
        figures["Redis"] = _measure_full_pass("Redis", load, pid, rounds, rows)
    print_table("File size, and summary --all beside perf sched latency, from start to exit.", rows)
    return figures


def memory(_rounds: int) -> None:
    rows = [["Recorder", "Switches", "Lost", "To record", "To summarise"]]
    # perf's file for ten million switches would take 3 GB.
    for recorder, switches in [(Perf(), 10**6), (Schedwhy("bpf"), 10**6), (Schedwhy("bpf"), 10**7)]:
        recording = peak_megabytes(recorder.wrap([WORKLOAD, "ping-pong", str(switches // 2)]))
        recorded = recorder.inspect()
        reading = peak_megabytes(recorder.report_command())
        recorder.discard()
        rows.append([recorder.name, f"{recorded.switches:,}", str(recorded.lost), f"{recording:.0f} MB",
                     f"{reading:.0f} MB"])
    print_table("Peak resident memory on the ping-pong, with the mapped kernel buffers.", rows)
    long_stalls()


def analysis(rounds: int) -> None:
    workloads = {
        "ping-pong": [WORKLOAD, "ping-pong", "500000"],
        "ping-pong, ten times as long": [WORKLOAD, "ping-pong", "5000000"],
        "messaging --pipe": [*MESSAGING, "--pipe", "--nr_loops", "12000"],
    }
    rows = [["Workload", "Switches", "summary", "jobs", "Times summary", "explain", "Times summary"]]
    for name, command in workloads.items():
        recorder = Schedwhy("bpf")
        run(recorder.wrap(command))
        times: dict[str, list[float]] = {"summary": [], "jobs": [], "explain": []}
        for _ in range(rounds):
            for verb, seconds in times.items():
                seconds.append(run([SCHEDWHY, verb]).seconds)
        summary, jobs, explain = (quantile(seconds, 0.5) for seconds in times.values())
        rows.append([name, f"{recorder.inspect().switches:,}", f"{summary * 1e3:.0f} ms",
                     f"{jobs * 1e3:.0f} ms", f"{jobs / summary:.1f}",
                     f"{explain * 1e3:.0f} ms", f"{explain / summary:.1f}"])
        recorder.discard()
    print_table("jobs and explain beside summary, from start to exit.", rows)
