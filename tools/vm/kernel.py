"""A guest's kernel image, and the modules that it needs to talk to the host and for a disk."""

import lzma
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache, host
from .guests import Guest

_MODULES = ("virtio_pci", "virtio_console", "loop")


@dataclass(frozen=True)
class Kernel:
    image: Path
    modules: list[Path]  # in the order to load them


def fetch(guest: Guest) -> Kernel:
    recipe = " ".join((guest.kernel_pattern, *_MODULES))
    folder = cache.entry(guest.kernel_arch, f"kernel-{guest.name}", recipe, lambda into: _fill(guest, into))
    return Kernel(folder / "vmlinuz", sorted(folder.glob("*.ko")))


def _fill(guest: Guest, folder: Path) -> None:
    host.say(f"{guest.name}: fetching the kernel")
    package = apt.newest_package(guest.kernel_arch, guest.kernel_pattern)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch)
        apt.unpack(guest.kernel_arch, [package], root, dependencies=False)
        release = package.removeprefix("linux-image-")
        (root / f"boot/vmlinuz-{release}").rename(folder / "vmlinuz")
        (root / f"boot/config-{release}").rename(folder / "config")
        for position, (name, code) in enumerate(_modules_in_load_order(root).items()):
            (folder / f"{position:02}-{name}.ko").write_bytes(code)


def _modules_in_load_order(root: Path) -> dict[str, bytes]:
    files = {path.name.partition(".")[0].replace("-", "_"): path for path in root.rglob("*.ko*")}
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        # A module without a file is built into this kernel.
        if name in ordered or name not in files:
            return
        code = files[name].read_bytes()
        if files[name].suffix == ".xz":
            code = lzma.decompress(code)
        for names in re.findall(rb"\0depends=([\w,-]+)\0", code):
            for dependency in names.decode().replace("-", "_").split(","):
                add(dependency)
        ordered[name] = code

    for name in _MODULES:
        add(name)
    return ordered
