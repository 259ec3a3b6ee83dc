"""Runs commands on an emulated Raspberry Pi Zero. It is ARMv6, and has no bus for the other guests' ports."""

import re
import subprocess
import tempfile
from pathlib import Path

from . import apt, cache, cpio, host
from .guests import ARMEL

_KERNEL = r"linux-image-6\.[\d.]+(-\d+|\+deb\d+)-rpi"
_STATUS = "The commands ended with status "
_INIT = f"""#!/bin/busybox sh
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
exec </dev/null >/dev/console 2>&1
cd /tmp
echo "Linux $(uname -r) on $(uname -m)"
PATH=/bin sh /commands
echo "{_STATUS}$?"
reboot -f
"""


def run_commands(program: Path, commands: str, timeout: float) -> None:
    """Shows the console, and fails unless the shell script succeeds. `program` must be static."""
    files = cache.entry(ARMEL, "pi-zero", _KERNEL, _fill)
    with tempfile.NamedTemporaryFile(prefix="schedwhy-pi-") as image:
        with open(image.name, "wb") as stream:
            archive = cpio.Archive(stream)
            for folder in ("/dev", "/proc", "/sys", "/tmp"):
                archive.add_folder(folder)
            archive.add_file("/init", _INIT.encode(), 0o755)
            archive.add_file("/commands", commands.encode())
            archive.add_file("/etc/passwd", b"root:x:0:0:root:/:/bin/sh\n")
            for file in (files / "busybox", program):
                archive.add_file(f"/bin/{file.name}", file.read_bytes(), 0o755)
            archive.finish()
        # The emulator resets the board when the kernel's driver touches the watchdog.
        arguments = f"console={ARMEL.console} quiet panic=-1 initcall_blacklist=bcm2835_pm_driver_init"
        command: list[str | Path] = [
            ARMEL.qemu, "-machine", ARMEL.board, "-display", "none", "-nic", "none", "-no-reboot",
            "-kernel", files / "vmlinuz", "-dtb", files / "board.dtb", "-initrd", image.name,
            "-append", arguments, "-serial", "stdio",
        ]
        status = _follow_console(["timeout", f"{timeout}", *command])
    if status != 0:
        raise host.Failure(f"{program.name} failed on the emulated Pi Zero")


def _follow_console(command: list[str | Path]) -> int | None:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          errors="replace") as board:
        try:
            for line in board.stdout or ():
                print(line, end="", flush=True)
                if ended := re.match(_STATUS + r"(\d+)", line):
                    return int(ended[1])
        finally:
            board.terminate()
    return None


def _fill(folder: Path) -> None:
    host.say("Pi Zero: fetching the kernel and the shell")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch)
        apt.unpack(ARMEL, [apt.newest_package(ARMEL, _KERNEL), "busybox-static"], root, dependencies=False)
        next(root.glob("boot/vmlinuz-*")).rename(folder / "vmlinuz")
        next(root.rglob("bcm2835-rpi-zero.dtb")).rename(folder / "board.dtb")
        next(file for file in root.rglob("bin/busybox") if file.is_file()).rename(folder / "busybox")
