"""The size of a trace, and the time and memory that it takes to read."""

from .capture import MESSAGING
from .recorders import WORKLOAD, Perf, Schedwhy, peak_megabytes, released, run
from .scale import long_stalls
from .sites import free_port, serving
from .tables import print_table, quantile


def _measure_full_pass(name: str, command: list[str], server: int | None, rounds: int,
                       rows: list[list[str]]) -> dict[str, float]:
    """Adds a row for each recorder, and returns how many times as fast as perf it reads its file."""
    speeds: dict[str, float] = {}
    for recorder in (Perf(), released(), Schedwhy("bpf")):
        run(recorder.wrap(command) if server is None else recorder.attach(server, command))
        recorded = recorder.inspect()
        report = recorder.report_command()
        # The table alone is what perf prints too.
        speed, of_table = (
            recorded.switches / quantile([run(words).seconds for _ in range(max(rounds // 3, 3))], 0.5)
            for words in (report, [*report, "--format", "csv"] if isinstance(recorder, Schedwhy) else report))
        speeds[recorder.name] = speed
        rows.append([name, recorder.name, f"{recorded.switches:,}", str(recorded.lost),
                     f"{recorder.file.stat().st_size / recorded.switches:.1f}", f"{speed / 1e6:.2f}",
                     f"{speed / speeds[Perf.name]:.1f}",
                     f"{of_table / speeds[Perf.name]:.1f}" if isinstance(recorder, Schedwhy) else ""])
        recorder.discard()
    return {name: speed / speeds[Perf.name] for name, speed in speeds.items()}


def size_and_speed(rounds: int, quick: bool = False) -> dict[str, dict[str, float]]:
    """Returns the speeds as multiples of perf's, by workload and recorder."""
    workloads = {
        "ping-pong": [WORKLOAD, "ping-pong", "500000"],
        "messaging": [*MESSAGING, "--nr_loops", "1000" if quick else "2000"],
    }
    rows = [["Workload", "Recorder", "Switches", "Lost", "Bytes a switch", "M switches/s", "Times perf",
             "Without findings"]]
    figures = {name: _measure_full_pass(name, command, None, rounds, rows)
               for name, command in workloads.items()}
    port = free_port()
    with serving(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port) as pid:
        # With one client, the server sleeps after every request.
        load = ["taskset", "-c", "1", "redis-benchmark", "-p", str(port), "-c", "1", "-t", "get",
                "-n", "100000", "--csv"]
        figures["Redis"] = _measure_full_pass("Redis", load, pid, rounds, rows)
    print_table("File size, and summary --all --no-index beside perf sched latency.", rows)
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
