"""Reads a trace by asking the program, so that every answer is the command line's."""

import dataclasses
import json
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Optional, TypeVar, Union

from ._rows import Finding, Flow, Info, Job, Thread, Wait

_Row = TypeVar("_Row", Finding, Flow, Info, Job, Thread, Wait)
_Path = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
_Values = Union[str, int, Iterable[Union[str, int]], None]


class Error(Exception):
    """The program is missing, or has refused a file, a filter or a query. The message says why."""


class TraceWarning(UserWarning):
    """The trace is cut short or damaged, has lost something, or has another flaw."""


class Trace:
    """A trace and its filters, as `open` returns them. Each table is read when it is first used."""

    def __init__(self, path: str, program: str, filters: list[str]) -> None:
        self.path = path
        self._program = program
        self._filters = filters
        self.info = _rows_of(Info, [self._ask("sql", [], ["SELECT 1"])["trace"]])[0]

    def __repr__(self) -> str:
        return f"<schedwhy.Trace {self.path!r}>"

    @cached_property
    def findings(self) -> list[Finding]:
        return _rows_of(Finding, self.sql("SELECT * FROM findings"))

    @cached_property
    def threads(self) -> list[Thread]:
        return _rows_of(Thread, self.sql("SELECT * FROM threads"))

    @cached_property
    def waits(self) -> list[Wait]:
        return _rows_of(Wait, self._table_of_switches("waits"))

    @cached_property
    def jobs(self) -> list[Job]:
        return _rows_of(Job, self._table_of_switches("jobs"))

    @cached_property
    def flows(self) -> list[Flow]:
        return _rows_of(Flow, self._table_of_switches("flows"))

    def sql(self, query: str) -> list[dict[str, Any]]:
        """The rows of one query of `schedwhy sql`."""
        rows: list[dict[str, Any]] = self._of_this_trace(self._ask("sql", [], [query]))["rows"]
        return rows

    def json(self, command: str, *options: str) -> dict[str, Any]:
        """The whole answer of a reading command, as in json("jobs", "--deadline", "5ms")."""
        return self._of_this_trace(self._ask(command, list(options), []))

    def _table_of_switches(self, table: str) -> list[dict[str, Any]]:
        # The table would be empty, as if there had been none.
        if self.info.sampled:
            raise Error(f"The {self.info.source} source samples totals, and sees no {table}. "
                        "To find a source that does, run: schedwhy doctor")
        return self.sql(f"SELECT * FROM {table}")

    def _of_this_trace(self, answer: dict[str, Any]) -> dict[str, Any]:
        trace = answer.get("trace", {})
        if (trace.get("start_ns"), trace.get("end_ns")) != (self.info.start_ns, self.info.end_ns):
            raise Error(f"{self.path} has changed since it was opened. Open it again.")
        return answer

    def _ask(self, command: str, options: list[str], after_path: list[str]) -> dict[str, Any]:
        words = [self._program, command, "--format=json", *self._filters, *options]
        try:
            done = subprocess.run([*words, "--", self.path, *after_path], stdin=subprocess.DEVNULL,
                                  capture_output=True, encoding="utf-8", errors="replace")
        except OSError as error:
            raise Error(f"Cannot run {self._program}: {error.strerror}.") from None
        # A broken limit of `check` is a failure that still has an answer.
        if done.returncode != 0 and not (command == "check" and done.returncode == 1 and done.stdout):
            lines = [line for line in done.stderr.splitlines() if not line.startswith("schedwhy: warning: ")]
            message = "\n".join(line.removeprefix("schedwhy: ") for line in lines)
            raise Error(message or f"{self._program} ended with status {done.returncode}.")
        try:
            answer: dict[str, Any] = json.loads(done.stdout)
        except ValueError:
            raise Error(f"{self._program} {command} did not answer with one JSON document.") from None
        return answer


def open(path: _Path = "trace.schedwhy", *, thread: _Values = None, pid: _Values = None,
         cgroup: Optional[str] = None, cpu: _Values = None, start: Union[float, str, None] = None,
         end: Union[float, str, None] = None, all: bool = False, program: Optional[_Path] = None) -> Trace:
    """Opens a trace of schedwhy or of another tool. Each of its warnings becomes a TraceWarning.

    The filters are those of the commands. `start` and `end` are --from and --to, in seconds or as text like
    "250ms". `program` names the schedwhy to ask, in place of the one beside this module or on PATH.
    """
    filters = [f"--thread={name}" for name in _words("thread", thread)]
    single = {"pid": ",".join(_words("pid", pid)), "cpu": ",".join(_words("cpu", cpu)),
              "cgroup": "".join(_words("cgroup", cgroup)), "from": _time("start", start),
              "to": _time("end", end)}
    filters += [f"--{name}={value}" for name, value in single.items() if value]
    filters += ["--all"] if all else []
    # A whole path outlasts a change of folder, and is never taken for an option or for stdin.
    trace = Trace(str(Path(os.fsdecode(path)).absolute()), _find_program(program), filters)
    for text in trace.info.warnings:
        warnings.warn(f"{trace.path!r}: {_printable(text)}", TraceWarning, stacklevel=2)
    return trace


def _words(name: str, values: _Values) -> list[str]:
    if values is None:
        return []
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    words = [str(values)] if is_one else [str(value) for value in values]  # type: ignore[union-attr]
    if not words or "" in words:
        raise Error(f"The filter {name} is empty. For no filter, give None.")
    return words


def _time(name: str, value: Union[float, str, None]) -> str:
    return "".join(_words(name, value)) if value is None or isinstance(value, str) else f"{value:.9f}s"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _find_program(named: Optional[_Path]) -> str:
    if named is not None:
        places = [os.fsdecode(named)]
    else:
        # The program that came with this module has the same columns, so it comes before any other.
        home = Path(__file__).resolve().parents[1]
        places = ["schedwhy"]
        if home.name == "python" and (home / "pyproject.toml").exists():
            places.insert(0, str(home.parent / "build/release/schedwhy"))
        elif home.name.endswith("-packages") and home.parent.parent.name == "lib":
            places.insert(0, str(home.parents[2] / "bin/schedwhy"))
    for place in places:
        if found := shutil.which(place):
            return str(Path(found).absolute())
    where = " or ".join("PATH" if place == "schedwhy" else place for place in places)
    raise Error(f"Reading a trace needs the program schedwhy, which was not found in {where}. "
                "Install or build it, or give its path as program=.")


def _rows_of(kind: type[_Row], rows: list[dict[str, Any]]) -> list[_Row]:
    fields = dataclasses.fields(kind)
    if missing := [field.name for field in fields if rows and field.name not in rows[0]]:
        raise Error(f"The program schedwhy is older than this module, and gives no {', '.join(missing)}.")
    # SQLite has no booleans, and gives 0 or 1.
    for name in (field.name for field in fields if field.type in (bool, Optional[bool])):
        for row in rows:
            row[name] = None if row[name] is None else bool(row[name])
    return [kind(*(row[field.name] for field in fields)) for row in rows]
