"""Every target of docs/performance.md in one table, beside the released program."""

from collections.abc import Callable

from . import disturbance, importing, large, reading, screen, sites, viewer
from .tables import print_table

Rows = list[list[str]]
RELEASED, TODAY = "released, bpf", "schedwhy, bpf"


def _row(what: str, target: str, form: str, released: float, today: float, is_met: bool) -> list[str]:
    return [what, target, form.format(released), form.format(today), "met" if is_met else "missed"]


def _at_most(what: str, limit: float, form: str, released: float, today: float) -> list[str]:
    return _row(what, form.format(limit), form, released, today, today <= limit)


def _at_least(what: str, limit: float, form: str, released: float, today: float) -> list[str]:
    return _row(what, form.format(limit), form, released, today, today >= limit)


def _recording(rounds: int, _quick: bool) -> Rows:
    cost = sites.ping_pong(rounds)
    kept_off = disturbance.kept_off(max(rounds // 3, 1))
    size = sites.file_size(rounds)
    share = screen.cost(rounds)
    return [
        _at_most("Added to a switch, of perf's", 0.1, "{:.2f}", cost[RELEASED].of_perf, cost[TODAY].of_perf),
        _at_most("or of a bare clock and record", 1.3, "{:.2f}", cost[RELEASED].of_bare, cost[TODAY].of_bare),
        *(_at_most(f"A target kept off its core: {workload}", disturbance.LONGEST_ALLOWED_US, "{:,.0f} µs",
                   by_recorder[RELEASED].longest, by_recorder[TODAY].longest)
          for workload, by_recorder in kept_off.items()),
        _at_most("Bytes a switch on messaging, without sites", 6, "{:.1f}", size[RELEASED],
                 size[f"{TODAY} --no-sites"]),
        _at_most("The terminal view, of a core", 0.02, "{:.1%}", share["a command, released, 80×24"],
                 share["a command, 80×24"])]


def _reading(rounds: int, quick: bool) -> Rows:
    passes = reading.size_and_speed(rounds, quick)
    imports = importing.beside_perf(rounds, quick, tenfold=False)
    return [
        *(_at_least(f"A full pass on {workload}, times perf", times, "{:.1f}", passes[workload][RELEASED],
                    passes[workload][TODAY]) for workload, times in [("ping-pong", 40), ("messaging", 15)]),
        *(_at_least(f"perf's file of {workload}, times perf", 4, "{:.1f}", speed["released"],
                    speed["schedwhy"])
          for workload, speed in imports.items())]


def _large_traces(rounds: int, quick: bool) -> Rows:
    switches, births = (10**7, 10**5) if quick else (10**8, 10**6)
    seconds = large.questions(rounds, switches)
    memory = large.short_lived_threads(rounds, births)
    shapes = [(count, 400, 8) for count in sorted({10**7, switches})]
    pages = viewer.speed(rounds, shapes)
    rows = [_at_most(f"`{verb}` at {switches // 10**6} M switches", 1, "{:.2f} s", released, today)
            for verb, released, today in zip(large.QUESTIONS, seconds["released"], seconds["schedwhy"])]
    for shape in shapes:
        old, new = pages["released", shape], pages["schedwhy", shape]
        size = f"{shape[0] // 10**6} M switches"
        rows += [_at_most(f"The first picture at {size}", 1000, "{:,.0f} ms", old.first_picture_ms,
                          new.first_picture_ms),
                 _at_most(f"A zoom at {size}, p95", 50, "{:,.0f} ms", old.zoom_p95_ms, new.zoom_p95_ms)]
    return [*rows, _at_most(f"Memory for {births:,} short-lived threads", 256 * births / 10**6, "{:,.0f} MB",
                            memory["released"], memory["schedwhy"])]


def all_targets(rounds: int, quick: bool = False) -> None:
    """The quick form has a tenth of the switches and threads. The tables before the last have the peers."""
    groups: list[Callable[[int, bool], Rows]] = [_recording, _reading, _large_traces]
    rows = [row for group in groups for row in group(rounds, quick)]
    print_table("The targets.", [["What", "Target", "Released", "Today", "Result"], *rows])
