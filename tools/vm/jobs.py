"""What is done in a guest: the live tests, or the user's commands."""

import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import build, gtest, host, initramfs, kernel, qemu
from .guests import Guest

_CONSOLE_LINES_SHOWN = 80


@dataclass(frozen=True)
class Job:
    guest: Guest
    added: list[Path]
    out: Path | None
    timeout: float


@dataclass(frozen=True)
class Verdict:
    status: int
    closing_line: str


def run_tests(job: Job, test_filter: str) -> Verdict:
    for program in build.PROGRAMS:
        path = build.folder(job.guest.user_arch) / program
        if not path.exists():
            raise host.Failure(f"{path} has not been built")

    output = bytearray()

    def keep_and_show(data: bytes) -> None:
        output.extend(data)
        _to_stdout(data)

    command = shlex.join([str(initramfs.PROJECT / "tests/live_tests"), f"--gtest_filter={test_filter}"])
    outcome = _boot(job, f"exec {command} 2>&1", keep_and_show)
    results = gtest.parse(output.decode(errors="replace"))
    problems = results.problems(outcome.status)
    for problem in problems:
        host.say(f"{job.guest.name}: {problem}")
    passed = not problems and not outcome.breakdown
    word = "PASSED" if passed else f"FAILED ({outcome.breakdown})" if outcome.breakdown else "FAILED"
    return Verdict(int(not passed), f"{word}: {results.counts()} in {outcome.seconds:.0f} s")


def run_commands(job: Job, commands: str) -> Verdict:
    outcome = _boot(job, commands, _to_stdout)
    if outcome.status is None:
        return Verdict(1, f"FAILED ({outcome.breakdown}) in {outcome.seconds:.0f} s")
    return Verdict(outcome.status, f"status {outcome.status} in {outcome.seconds:.0f} s")


def _boot(job: Job, commands: str, stdout: qemu.Sink) -> qemu.Outcome:
    guest_kernel = kernel.fetch(job.guest)
    with tempfile.TemporaryDirectory(prefix="schedwhy-vm-") as name:
        scratch = Path(name)
        image = scratch / "initramfs"
        initramfs.write(image, job.guest, guest_kernel, commands, job.added)
        outcome = qemu.run(job.guest, guest_kernel.image, image, scratch, job.timeout, stdout, _to_stderr)
        if outcome.breakdown:
            for line in outcome.console.splitlines()[-_CONSOLE_LINES_SHOWN:]:
                host.say(f"{job.guest.name} console: {line}")
        elif job.out:
            _extract(outcome.out_archive, job.out)
    return outcome


def _extract(archive: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Stripping "./" keeps the mode of the guest's /out off the user's folder.
    host.capture(
        "tar", "-xf", archive, "-C", folder, "--strip-components=1",
        "--no-same-owner", "--no-same-permissions", "--touch",
    )


def _to_stdout(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _to_stderr(data: bytes) -> None:
    sys.stderr.buffer.write(data)
    sys.stderr.buffer.flush()
