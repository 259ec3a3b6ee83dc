"""Fetches Debian packages of any architecture from the system's mirrors, with apt state of our own."""

import functools
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import cache, host
from .guests import Architecture

# The hooks are cleared because they act on the system's own state.
_CONFIGURATION = """\
#clear APT::Architectures;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Architecture "{arch}";
APT::Architectures {{ "{arch}"; }};
APT::Install-Recommends "false";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State "{state}";
Dir::State::lists "{state}/lists";
Dir::State::status "{state}/status";
Dir::Cache "{state}";
Dir::Cache::archives "{state}/archives";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Log "{state}";
"""


def newest_package(arch: Architecture, pattern: str) -> str:
    """Returns the name that matches `pattern` and holds the highest numbers."""
    names = host.capture("apt-cache", "-c", _updated_state(arch) / "apt.conf", "pkgnames").split()
    matches = [name for name in names if re.fullmatch(pattern, name)]
    if not matches:
        raise host.Failure(
            f"no {arch.name} package matches {pattern}; apt's sources must include Debian's security updates"
        )
    return max(matches, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def unpack(arch: Architecture, packages: Sequence[str], root: Path, *, dependencies: bool) -> None:
    """Unpacks the packages' files into `root`. None of their scripts is run."""
    state = _updated_state(arch)
    archives = state / "archives"
    shutil.rmtree(archives, ignore_errors=True)
    (archives / "partial").mkdir(parents=True)
    action = ("install", "--download-only", "--yes") if dependencies else ("download",)
    host.capture("apt-get", "-c", state / "apt.conf", "-qq", *action, *packages, cwd=archives)
    for archive in sorted(archives.glob("*.deb")):
        host.capture("dpkg", "-x", archive, root)
        archive.unlink()


@functools.cache
def _updated_state(arch: Architecture) -> Path:
    """Callers hold the cache's lock for `arch`."""
    state = cache.folder(arch) / "apt"
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    (state / "apt.conf").write_text(_CONFIGURATION.format(arch=arch.name, state=state))
    host.capture("apt-get", "-c", state / "apt.conf", "-qq", "--error-on=any", "update")
    return state
