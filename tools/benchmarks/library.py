"""What libschedwhy costs the program that links it."""

from pathlib import Path

from .recorders import WORKLOAD, run
from .tables import print_table

_PROGRAM = str(Path(WORKLOAD).with_name("library_cost"))


def _rows(*arguments: str) -> list[list[str]]:
    return [line.split("\t") for line in run([_PROGRAM, *arguments]).out.splitlines()]


def frames(rounds: int) -> None:
    print_table("Bracketing an empty frame: the median of rounds of 20,000, and the allocations in all.",
                [["Bracket", "Time", "Allocations"], *_rows("brackets", str(rounds))])
    print_table("A round trip between two threads on one core, in which a watched one leaves it once.",
                [["Unwatched", "Added by watching"], *_rows("switches", str(rounds))])


def memory(_rounds: int) -> None:
    print_table("Private memory of a program that uses the library, without the kernel's fixed buffers.",
                [["Work", "After a tenth", "After half", "At the end"], *_rows("memory")])
