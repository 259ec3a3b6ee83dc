"""Lays out a guest's root file system."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from . import apt, build, cache, cpio, elf, host, sysroot
from .guests import Architecture, Guest
from .kernel import Kernel

PROJECT = PurePosixPath("/opt/schedwhy")

_SCRIPTS = Path(__file__).with_name("guest")
# The shell is dash, as in Debian: busybox's would prefer its own applets to the programs on PATH.
_SHELL_PACKAGES = ("busybox-static", "dash")
_EMPTY_FOLDERS = ("/dev", "/mnt", "/out", "/proc", "/root", "/run", "/sys", "/tmp")
_TEXT_FILES = {
    "/etc/passwd": "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/sh\n",
    "/etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1 localhost\n",
}


def write(path: Path, guest: Guest, kernel: Kernel, commands: str, added: Sequence[Path]) -> None:
    """Writes an initramfs that runs the shell script `commands`, with whichever programs have been built."""
    executables = _executables(guest.user_arch, added)
    with path.open("wb") as stream:
        archive = cpio.Archive(stream)
        for folder in _EMPTY_FOLDERS:
            archive.add_folder(folder)
        for name, text in _TEXT_FILES.items():
            archive.add_file(name, text.encode())
        for in_guest, source in executables.items():
            archive.add_file(in_guest, source.read_bytes(), 0o755)
        for module in kernel.modules:
            archive.add_file(f"/vm/modules/{module.name}", module.read_bytes())
        archive.add_file("/vm/commands", os.fsencode(commands) + b"\n")
        archive.add_link("/usr/bin/schedwhy", PROJECT / "schedwhy")
        archive.finish()


def _executables(arch: Architecture, added: Sequence[Path]) -> dict[PurePosixPath, Path]:
    shell = cache.entry(arch, "shell", " ".join(_SHELL_PACKAGES), lambda root: _fetch_shell(arch, root))
    files = {
        PurePosixPath("/init"): _SCRIPTS / "init.sh",
        PurePosixPath("/vm/boot.sh"): _SCRIPTS / "boot.sh",
        PurePosixPath("/vm/run.sh"): _SCRIPTS / "run.sh",
        PurePosixPath("/bin/busybox"): next(shell.rglob("bin/busybox")),
        PurePosixPath("/bin/sh"): next(shell.rglob("bin/dash")),
    }
    for program in build.PROGRAMS:
        if (build.folder(arch) / program).exists():
            files[PROJECT / program] = build.folder(arch) / program
    for file in added:
        files[PurePosixPath("/usr/local/bin", file.name)] = file
    return files | elf.runtime_files(filter(elf.is_elf, files.values()), arch, sysroot.fetch(arch))


def _fetch_shell(arch: Architecture, root: Path) -> None:
    host.say(f"{arch.name}: fetching the shell")
    apt.unpack(arch, _SHELL_PACKAGES, root, dependencies=False)
