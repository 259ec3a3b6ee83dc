"""Boots a guest and follows it until it powers off. Each channel from the guest is a file on the host."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import host
from .guests import Guest

# guest/run.sh finds the virtio ports by these names.
_PORTS = ("booted", "stdout", "stderr", "out", "status")
_MEMORY_MIB = 2048
_POLL_SECONDS = 0.05

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class Outcome:
    status: int | None  # of the commands; None if the guest broke down before they ended
    breakdown: str | None
    console: str
    out_archive: Path  # /out as a tar file; whole only if there is a status
    seconds: float


def run(
    guest: Guest, kernel: Path, initramfs: Path, scratch: Path, timeout: float, stdout: Sink, stderr: Sink
) -> Outcome:
    for channel in ("console", *_PORTS):
        (scratch / channel).touch()
    start = time.monotonic()
    command = _command(guest, kernel, initramfs)
    with subprocess.Popen(command, cwd=scratch, stdin=subprocess.DEVNULL) as process:
        try:
            timed_out = not _follow(guest, process, scratch, timeout, stdout, stderr)
        finally:
            process.kill()

    console = (scratch / "console").read_text(errors="replace")
    status = (scratch / "status").read_text()
    breakdown = None
    if "Kernel panic" in console:
        breakdown = "kernel panic"
    elif timed_out:
        breakdown = f"timed out after {timeout:g} s"
    elif process.returncode != 0:
        breakdown = f"QEMU ended with status {process.returncode}"
    elif not status:
        breakdown = "the guest stopped early"
    seconds = time.monotonic() - start
    return Outcome(None if breakdown else int(status), breakdown, console, scratch / "out", seconds)


def _follow(
    guest: Guest, process: subprocess.Popen[bytes], scratch: Path, timeout: float, stdout: Sink, stderr: Sink
) -> bool:
    """Passes on the guest's output as it comes. Returns whether QEMU ended in time."""
    start = time.monotonic()
    announced = False
    with open(scratch / "stdout", "rb") as output, open(scratch / "stderr", "rb") as errors:
        while True:
            ended = process.poll() is not None
            elapsed = time.monotonic() - start
            if not announced and (kernel := (scratch / "booted").read_text().strip()):
                host.say(f"{guest.name}: booted in {elapsed:.1f} s: {kernel}")
                announced = True
            stdout(output.read())
            stderr(errors.read())
            if ended or elapsed > timeout:
                return ended
            time.sleep(_POLL_SECONDS)


def _command(guest: Guest, kernel: Path, initramfs: Path) -> list[str]:
    arch = guest.kernel_arch
    kernel_arguments = (
        f"console={arch.console} quiet oops=panic panic=-1 "
        f"SCHEDWHY_GUEST={guest.name} CGROUP_VERSION={guest.cgroup_version}"
    )
    command = [
        "setpriv", "--pdeathsig", "KILL",  # QEMU ends with this tool, however that ends
        arch.qemu, "-nodefaults", "-no-user-config", "-display", "none", "-nic", "none", "-no-reboot",
        "-accel", arch.accelerator, "-machine", arch.board, "-cpu", guest.cpu_model,
        "-smp", str(guest.cpu_count), "-m", str(_MEMORY_MIB),
        "-kernel", str(kernel), "-initrd", str(initramfs), "-append", kernel_arguments,
        "-serial", "file:console", "-device", "virtio-serial-pci",
    ]
    if guest.counts_instructions:
        command += ["-icount", "shift=0,sleep=off"]
    for port in _PORTS:
        command += ["-chardev", f"file,id={port},path={port}"]
        command += ["-device", f"virtserialport,chardev={port},name={port}"]
    return command
