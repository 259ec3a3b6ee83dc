"""The usual questions on large generated traces, beside the released program."""

import time
from dataclasses import dataclass
from pathlib import Path

from .recorders import BUILD, RELEASED_BUILD, peak_megabytes, run
from .tables import print_table, quantile

QUESTIONS = ("summary", "explain", "jobs")


@dataclass
class Build:
    name: str
    folder: Path

    @property
    def program(self) -> str:
        return str(self.folder / "schedwhy")

    def generate(self, switches: int, threads: int = 400, cores: int = 8, *more: str) -> Path:
        """Each build writes its own format. A trace is kept for the rest of the run, since that is slow."""
        file = Path("-".join([self.name, str(switches), str(threads), str(cores), *more]))
        if not file.exists():
            start = time.perf_counter()
            run([str(self.folder / "tests/generate"), str(file), *map(str, (switches, threads, cores)),
                 str(max(switches // 100_000, 1)), *more])
            WRITING_SECONDS[file] = time.perf_counter() - start
        return file


TODAY = Build("schedwhy", BUILD)
BUILDS = [Build("released", RELEASED_BUILD), TODAY]
WRITING_SECONDS: dict[Path, float] = {}


def _median_seconds(command: list[str], rounds: int) -> float:
    """A slow command runs once, since its time varies little."""
    first = run(command).seconds
    return first if first > 2 else quantile([first, *(run(command).seconds for _ in range(rounds - 1))], 0.5)


def questions(rounds: int, switches: int = 10**8) -> dict[str, list[float]]:
    """Returns the seconds of each of QUESTIONS, by build."""
    seconds = {}
    rows = [["Program", "File", "Generating it", *QUESTIONS, "summary of a tenth"]]
    for build in BUILDS:
        file = build.generate(switches)
        length = switches // 100_000
        window = ["--from", f"{0.21 * length}s", "--to", f"{0.31 * length}s"]
        times = [_median_seconds([build.program, *words, str(file)], rounds)
                 for words in [*([verb] for verb in QUESTIONS), ["summary", *window]]]
        seconds[build.name] = times[:len(QUESTIONS)]
        rows.append([build.name, f"{file.stat().st_size / 1e6:,.0f} MB", f"{WRITING_SECONDS[file]:,.0f} s",
                     *(f"{taken:.2f} s" for taken in times)])
    print_table(f"{switches:,} switches of 400 threads on 8 cores, from start to exit.", rows)
    return seconds


def short_lived_threads(_rounds: int, births: int = 10**6) -> dict[str, float]:
    """Returns the peak megabytes of summary, by build."""
    megabytes = {}
    for build in BUILDS:
        flags = ["--parts-only"] if build is TODAY else []
        file = build.generate(10 * births, 1024, 4, str(births), *flags)
        megabytes[build.name] = peak_megabytes([build.program, "summary", str(file)])
    print_table(f"summary on {births:,} short-lived threads.",
                [["Program", "Peak memory"],
                 *([name, f"{peak:,.0f} MB"] for name, peak in megabytes.items())])
    return megabytes
