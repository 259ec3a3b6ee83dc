"""How the cost of reading grows with the events, the cores and the threads, on generated traces."""

from pathlib import Path

from .recorders import BUILD, SCHEDWHY, run
from .tables import print_table


def generate(switches: int, threads: int, cores: int, seconds: int, births: int = 0) -> None:
    """It has no stored results, so the commands search it."""
    run([str(BUILD / "tests/generate"), "generated", *map(str, (switches, threads, cores, seconds, births)),
         "--parts-only"])


def _cost(command: str) -> str:
    verb, *options = command.split()
    # check fails when the limit is broken.
    run(["sh", "-c", '/usr/bin/time -q -o cost -f "%e %M" "$@" >/dev/null || [ "$2" = check ]', "sh",
         SCHEDWHY, verb, "generated", *options])
    seconds, kibibytes = Path("cost").read_text().split()
    return f"{seconds} s, {int(kibibytes) * 1024 / 1e6:,.0f} MB"


def commands(_rounds: int) -> None:
    names = ["summary", "explain", "jobs", "cores", "map", "check --max-queue 1ms", "diff generated",
             "timeline --thread victim", "events --kind fork", "watch --queued --longer-than 5ms",
             "sql SELECT(count(*))FROM[wakeups]WHERE(tid=10)", "export --to-format html -o -",
             "export --to-format perfetto --thread victim -o -", "export --to-format schedwhy -o -"]
    columns = []
    for switches in (10**7, 10**8):
        generate(switches, 400, 8, switches // 100_000)
        columns.append([_cost(name) for name in names])
    Path("generated").unlink()
    rows = [["`sql`, a count" if name.startswith("sql") else f"`{name.removesuffix(' -o -')}`", *costs]
            for name, *costs in zip(names, *columns)]
    print_table("Time and peak memory, with 400 threads on 8 cores.",
                [["Command", "10 M switches", "100 M switches"], *rows])


def long_stalls() -> None:
    rows = [["Stall", "Command", "Time and peak memory"]]
    of_one_wait = ["summary", "explain --thread waiter"]
    for stall, shape, names in [
            ("one wait across 1 M switches", (10**6, 1, 0), of_one_wait),
            ("one wait across 10 M switches", (10**7, 1, 0), of_one_wait),
            ("the same, among 400 threads", (10**7, 400, 0), of_one_wait),
            ("a chain of 4,000 threads", (0, 1, 4000), ["explain --top 1000"])]:
        run([str(BUILD / "tests/generate"), "generated", "stall", *map(str, shape), "--parts-only"])
        rows += [[stall, f"`{name}`", _cost(name)] for name in names]
    Path("generated").unlink()
    print_table("Stalls that are as long as their generated traces.", rows)


def growth(_rounds: int) -> None:
    names = ["summary", "explain", "jobs", "cores", "map"]
    rows = [["Cores", "Short-lived threads", "File", *names]]
    for cores, births in [(4, 0), (32, 0), (256, 0), (4, 10**4), (4, 10**5), (4, 10**6)]:
        generate(10**7, 1024, cores, 100, births)
        size = Path("generated").stat().st_size
        rows.append([str(cores), f"{births:,}", f"{size / 1e6:.0f} MB", *map(_cost, names)])
    Path("generated").unlink()
    print_table("Ten million switches among 1,024 threads.", rows)
