"""Finds the loader and libraries of a program without running it, since it may be of another architecture."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from . import host
from .guests import Architecture


def is_elf(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def runtime_files(programs: Iterable[Path], arch: Architecture, root: Path) -> dict[PurePosixPath, Path]:
    """Maps paths in the guest to the files that `programs` need there, taken from the sysroot `root`."""
    system_folders = [
        root / prefix / suffix for suffix in (arch.triplet, "") for prefix in ("lib", "usr/lib")
    ]
    files: dict[PurePosixPath, Path] = {}

    def add_library(name: str, folders: list[Path], user: str) -> None:
        in_guest = PurePosixPath("/lib", arch.triplet, name)
        if in_guest in files:
            return
        found = next((folder / name for folder in folders if (folder / name).exists()), None)
        if found is None:
            raise host.Failure(f"{user} needs {name}, which is not among the {arch.name} libraries in {root}")
        files[in_guest] = found
        add_needs_of(found)

    def add_needs_of(file: Path) -> None:
        headers = _read_headers(file, arch)
        for loader in re.findall(r"program interpreter: /(.+)\]", headers):
            files[PurePosixPath("/", loader)] = root / loader
        for name in re.findall(r"\(NEEDED\).*\[(.+)\]", headers):
            add_library(name, _run_path(file, headers) + system_folders, str(file))

    for program in programs:
        add_needs_of(program)
    # glibc opens this one at run time, for pthread_exit and backtrace.
    add_library("libgcc_s.so.1", system_folders, "glibc")
    return files


def _read_headers(file: Path, arch: Architecture) -> str:
    headers = host.capture(
        "env", "LC_ALL=C", "readelf", "--wide", "--file-header", "--program-headers", "--dynamic", file
    )
    if re.findall(r"Machine: +(.+)", headers) != [arch.elf_machine]:
        raise host.Failure(f"{file} is not built for {arch.name}, so this guest cannot run it")
    return headers


def _run_path(file: Path, headers: str) -> list[Path]:
    origin = str(file.resolve().parent)
    return [
        Path(folder.replace("$ORIGIN", origin).replace("${ORIGIN}", origin))
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.+)\]", headers)
        for folder in folders.split(":")
        if folder
    ]
