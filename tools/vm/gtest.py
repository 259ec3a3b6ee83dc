"""Judges GoogleTest's console output, which unlike its report files survives a crash or a timeout."""

import re
from dataclasses import dataclass, field

# Not anchored: a test's own output may lack its last newline.
_MARKER = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/.]+)")
_CLOSING_LINE = re.compile(r"\[=+\] \d+ tests? from \d+ test suites? ran\.")


@dataclass
class Results:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    unfinished: str | None = None
    reached_end: bool = False

    def counts(self) -> str:
        return f"{len(self.passed)} passed, {len(self.failed)} failed, {len(self.skipped)} skipped"

    def problems(self, status: int | None) -> list[str]:
        """Lists why the run is a failure. `status` is live_tests's, or None if it never ended."""
        problems = [f"failed: {name}" for name in self.failed]
        problems += [f"skipped, which is a failure in a guest: {name}" for name in self.skipped]
        if self.unfinished:
            problems.append(f"did not finish: {self.unfinished}")
        if status is None:
            return problems
        if not self.reached_end:
            problems.append(f"live_tests ended early, with status {status}")
        elif status != 0 and not self.failed:
            problems.append(f"live_tests ended with status {status}")
        elif not self.passed and not problems:
            problems.append("no test ran")
        return problems


def parse(output: str) -> Results:
    results = Results(reached_end=_CLOSING_LINE.search(output) is not None)
    lists = {"OK": results.passed, "FAILED": results.failed, "SKIPPED": results.skipped}
    for marker, name in _MARKER.findall(output):
        if marker == "RUN":
            results.unfinished = name
        elif name == results.unfinished:  # the closing summary repeats names
            lists[marker].append(name)
            results.unfinished = None
    return results
