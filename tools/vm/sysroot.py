"""The headers and libraries that a guest's programs are built against and run with."""

import os
from pathlib import Path

from . import apt, cache, host
from .guests import Architecture

_PACKAGES = (
    "libarchive-dev",
    "libbabeltrace2-dev",
    "libbpf-dev",
    "libbz2-dev",
    "libc6-dev",
    "libcli11-dev",
    "libdw-dev",
    "libelf-dev",
    "libfmt-dev",
    "libiberty-dev",
    "liblzma-dev",
    "libncurses-dev",
    "libprotozero-dev",
    "libgmock-dev",
    "libgtest-dev",
    "libsqlite3-dev",
    "libstdc++6",
    "libxxhash-dev",
    "libzstd-dev",
    "nlohmann-json3-dev",
    "zlib1g-dev",
)


def fetch(arch: Architecture) -> Path:
    if arch.is_native:
        return Path("/")
    return cache.entry(arch, "sysroot", " ".join(_PACKAGES), lambda root: _fill(arch, root))


def _fill(arch: Architecture, root: Path) -> None:
    host.say(f"{arch.name}: fetching the sysroot")
    apt.unpack(arch, _PACKAGES, root, dependencies=True)
    # Debian 13 expects the link that a real installation makes.
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    _make_links_relative(root)


def _make_links_relative(root: Path) -> None:
    """An absolute link would lead out of the sysroot, to the host's files."""
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
