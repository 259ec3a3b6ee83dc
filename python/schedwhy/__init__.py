"""Markers for schedwhy: where a frame ends, and what a thread is doing.

    while True:
        with schedwhy.span("read"):
            schedwhy.counter("celsius", sensor.read())
        schedwhy.frame("loop")

They do nothing when no one records, never wait for a recorder, and work in any thread.
The first 68 bytes of a name are kept, or the first 67 for a flow.

schedwhy.open(path) reads a trace. It is loaded on first use, so a marked program does not pay for it.
"""

import contextlib
import operator
from typing import TYPE_CHECKING, Iterator

from ._area import Kind, mark

if TYPE_CHECKING:
    from . import _reader, _rows

    open = _reader.open
    Error = _reader.Error
    Trace = _reader.Trace
    TraceWarning = _reader.TraceWarning
    Finding = _rows.Finding
    Flow = _rows.Flow
    Info = _rows.Info
    Job = _rows.Job
    Thread = _rows.Thread
    Wait = _rows.Wait
else:
    _READER = ("open", "Error", "Trace", "TraceWarning", "Finding", "Flow", "Info", "Job", "Thread", "Wait")

    def __getattr__(name):
        if name not in _READER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _reader as reader
        return getattr(reader, name)

    def __dir__():
        return [*globals(), *_READER]

# The reader is left out, since `import *` would load it and hide the built-in `open`.
__all__ = [
    "counter", "flow_begin", "flow_end", "flow_step", "frame", "frame_scope", "frame_start", "instant",
    "span", "trigger",
]

_ID_BITS = 2**64 - 1  # as in C, a flow's id counts modulo 2**64


def frame(name: str = "frame") -> None:
    """A frame, or a loop iteration, ends here."""
    mark(Kind.FRAME_END, name)


def frame_start(name: str = "frame") -> None:
    """A frame starts here, if that is not where the last one ended."""
    mark(Kind.FRAME_START, name)


@contextlib.contextmanager
def frame_scope(name: str = "frame") -> Iterator[None]:
    """The `with` block, or each call of the decorated function, is a frame."""
    mark(Kind.FRAME_START, name)
    try:
        yield
    finally:
        mark(Kind.FRAME_END, name)


@contextlib.contextmanager
def span(name: str) -> Iterator[None]:
    """The `with` block, or each call of the decorated function, is a span of this thread."""
    mark(Kind.SPAN_BEGIN, name)
    try:
        yield
    finally:
        mark(Kind.SPAN_END, name)


def instant(name: str) -> None:
    """Something has happened."""
    mark(Kind.INSTANT, name)


def counter(name: str, value: float) -> None:
    """A quantity has this value now."""
    mark(Kind.COUNTER, name, float(value))


def flow_begin(name: str, id: int) -> None:
    """A piece of work exists from now on. Every thread and process knows it by its name and id."""
    mark(Kind.FLOW_BEGIN, name, operator.index(id) & _ID_BITS)


def flow_step(name: str, id: int) -> None:
    """This thread takes that work up now."""
    mark(Kind.FLOW_STEP, name, operator.index(id) & _ID_BITS)


def flow_end(name: str, id: int) -> None:
    """That work is done."""
    mark(Kind.FLOW_END, name, operator.index(id) & _ID_BITS)


def trigger(name: str = "trigger") -> None:
    """Asks a flight recorder to save what it has."""
    mark(Kind.TRIGGER, name)
