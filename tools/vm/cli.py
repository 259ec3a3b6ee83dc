"""The command line."""

import argparse
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

from . import build, host, jobs
from .guests import DEFAULT_GUESTS, GUESTS, Guest

_DESCRIPTION = """\
Builds schedwhy for each guest, boots Debian 12's kernel in QEMU (no KVM) and runs the live tests there.
A skipped test, no tests, a crash, a kernel panic and a timeout are all failures."""

_EPILOG = """\
guests:
{guests}

examples:
  tools/vm-test --all
  tools/vm-test --guest armhf --filter 'Ftrace*'
  tools/vm-test --guest amd64-rt --run 'schedwhy doctor'
  tools/vm-test --guest amd64 --add /usr/bin/perf --out fixtures \\
      --run 'perf sched record -o /out/perf.data -- sleep 1'

Commands run as root in /tmp, with busybox; the build is in /opt/schedwhy and the guest's name in
$SCHEDWHY_GUEST. Only the guest's output goes to stdout. Kernels and sysroots are kept in
${{XDG_CACHE_HOME:-~/.cache}}/schedwhy: delete that folder to move to Debian's latest."""


def main() -> int:
    arguments = _parser().parse_args()
    # Unwind, so that QEMU is stopped and the scratch folder removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python would try to flush stdout once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (host.Failure, OSError) as error:
        host.say(f"vm-test: {error}")
        return 1


def _run(arguments: argparse.Namespace) -> int:
    names = arguments.guest or DEFAULT_GUESTS
    guests = [guest for guest in GUESTS if arguments.all or guest.name in names]
    if arguments.count_instructions:
        # With two cores, QEMU 7.2 does not finish such a boot.
        guests = [replace(guest, counts_instructions=True, cpu_count=1) for guest in guests]
    _prepare(guests, rebuild=not arguments.no_build)

    verdicts: dict[str, jobs.Verdict] = {}
    for guest in guests:
        out = arguments.out / guest.name if arguments.out and len(guests) > 1 else arguments.out
        verdict = _run_job(jobs.Job(guest, arguments.add, out, arguments.timeout), arguments)
        host.say(f"{guest.name}: {verdict.closing_line}")
        verdicts[guest.name] = verdict

    failures = {name: verdict.status for name, verdict in verdicts.items() if verdict.status != 0}
    if len(guests) > 1:
        host.say(f"Failed: {', '.join(failures)}" if failures else f"All {len(guests)} guests passed.")
    return next(iter(failures.values()), 0)


def _prepare(guests: list[Guest], *, rebuild: bool) -> None:
    to_build = list(dict.fromkeys(guest.user_arch for guest in guests)) if rebuild else []
    packages = {"binutils"} | {guest.kernel_arch.qemu_package for guest in guests}
    host.install_packages(packages.union(*map(build.host_packages, to_build)))
    for arch in to_build:
        build.build(arch)


def _run_job(job: jobs.Job, arguments: argparse.Namespace) -> jobs.Verdict:
    """A guest that cannot be set up does not keep the others from running."""
    try:
        if arguments.run is not None:
            return jobs.run_commands(job, arguments.run)
        return jobs.run_tests(job, arguments.filter)
    except host.Failure as error:
        return jobs.Verdict(1, f"FAILED: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/vm-test",
        description=_DESCRIPTION,
        epilog=_EPILOG.format(guests="\n".join(f"  {guest.name:16}{guest.description}" for guest in GUESTS)),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--guest", action="append", choices=[guest.name for guest in GUESTS], metavar="NAME",
        help=f"a guest to run; may be repeated (default: {' and '.join(DEFAULT_GUESTS)})",
    )
    which.add_argument("--all", action="store_true", help="run every guest")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--filter", default="*", metavar="GTEST_FILTER", help="run only these tests")
    what.add_argument(
        "--run", metavar="COMMANDS", help="run shell commands instead of the tests, and pass on their status"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR",
        help="receive what the guest leaves in /out; with several guests, in DIR/NAME",
    )
    parser.add_argument(
        "--add", action="append", default=[], type=_existing_file, metavar="FILE",
        help="copy a file, and a program's libraries, into the guest's /usr/local/bin; may be repeated",
    )
    parser.add_argument(
        "--count-instructions", action="store_true",
        help="use one core, whose clock advances 1 ns for each instruction, whatever the host's speed",
    )
    parser.add_argument("--no-build", action="store_true", help="use the programs as they were last built")
    parser.add_argument(
        "--timeout", type=_seconds, default=900, metavar="SECONDS",
        help="limit for each guest, boot included (default: %(default)s)",
    )
    return parser


def _existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).absolute()


def _seconds(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number of seconds")
    return int(text)
