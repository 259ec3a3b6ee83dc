"""Makes the three Debian packages from a finished build."""

import email.utils
import functools
import gzip
import hashlib
import os
import re
import shutil
import tempfile
import textwrap
from pathlib import Path

from . import build, host
from .guests import ARMHF, Architecture

_ANSWER = "when each thread of a Linux program was not running, and why"
_ABOUT = (
    "schedwhy records every scheduling event, accounts for all of each thread's time, and says first "
    "what went wrong: which thread froze, on which lock or file, who held it, and in which function.")
# By soname. Debian 13 has renamed some, for a wider time_t that the functions which we call do not use.
_PROVIDERS = {
    "libbpf": "libbpf1 (>= 1:1.1)", "libdw": "libdw1t64 | libdw1", "libelf": "libelf1t64 | libelf1",
    "libgcc_s": "libgcc-s1", "libncursesw": "libncursesw6", "libsqlite3": "libsqlite3-0",
    "libtinfo": "libtinfo6", "libxxhash": "libxxhash0", "libz": "zlib1g", "libzstd": "libzstd1",
    "liblzma": "liblzma5",
}
_CONTROL = host.REPOSITORY / "packaging/debian"


@functools.cache
def version() -> str:
    return host.capture(build.NATIVE / "schedwhy", "--version").split()[1]


def make_packages(arch: Architecture, out: Path) -> list[Path]:
    with tempfile.TemporaryDirectory() as name:
        tool, library, headers = (
            Path(name, package) for package in ("schedwhy", "libschedwhy1", "libschedwhy-dev"))
        for root, component in ((tool, "tool"), (headers, "Unspecified")):
            host.capture("cmake", "--install", build.folder(arch), "--component", component,
                         "--prefix", root / "usr")
        _add_manual(tool)
        for file in list(headers.rglob("libschedwhy.so.*")):
            _move(file, library / file.relative_to(headers))
        # Debian's pkg-config looks only there in a cross build.
        description = headers / "usr/lib/pkgconfig/schedwhy.pc"
        _write(headers / f"usr/lib/{arch.triplet}/pkgconfig" / description.name,
               re.sub(r"\$\{pcfiledir\}\S*", lambda path: _absolute(path[0]), description.read_text()))
        shutil.rmtree(description.parent)
        for module in list(headers.glob("usr/lib/python*/dist-packages/schedwhy")):
            _move(module, tool / "usr/lib/python3/dist-packages/schedwhy")
            shutil.rmtree(module.parents[1])
        program, shared = tool / "usr/bin/schedwhy", next(library.rglob("libschedwhy.so.1"))
        _strip(arch, "--strip-unneeded", program, shared)
        _strip(arch, "--strip-debug", *headers.rglob("libschedwhy.a"))
        _write(library / "DEBIAN/triggers", "activate-noawait ldconfig\n")
        _write(library / "DEBIAN/shlibs", f"libschedwhy 1 libschedwhy1 (>= {version()})\n")
        if arch == ARMHF:
            for root in (tool, library):
                _write(root / "DEBIAN/preinst", (_CONTROL / "needs-armv7").read_text()).chmod(0o755)

        return [
            _seal(tool, arch, out, "says " + _ANSWER, "This package holds the program and the Python module.",
                  Section="devel", Depends=_needs(arch, program), Suggests="python3",
                  Recommends="libarchive13t64 | libarchive13, libbabeltrace2-0"),
            _seal(library, arch, out, "library that says when a thread was not running, and why",
                  "This package holds the shared library.", Section="libs", Depends=_needs(arch, shared)),
            _seal(headers, arch, out, "headers and static archive of libschedwhy",
                  "This package holds what a C or C++ program needs to use the library or the markers.",
                  Section="libdevel", Depends=f"libschedwhy1 (= {version()})",
                  Suggests="libbpf-dev, libelf-dev, libiberty-dev, libxxhash-dev, libzstd-dev, g++"),
        ]


def _add_manual(tool: Path) -> None:
    shutil.copytree(build.NATIVE / "manual", tool / "usr/share", dirs_exist_ok=True)
    shutil.copytree(host.REPOSITORY / "docs", tool / "usr/share/doc/schedwhy/docs")
    for page in ("README.md", "CHANGELOG.md", "SECURITY.md", "CONTRIBUTING.md"):
        shutil.copy(host.REPOSITORY / page, tool / "usr/share/doc/schedwhy")
    for manual in list(tool.glob("usr/share/man/man1/*")):
        manual.with_suffix(".1.gz").write_bytes(gzip.compress(manual.read_bytes(), mtime=0))
        manual.unlink()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _absolute(path: str) -> str:
    return os.path.normpath(path.replace("${pcfiledir}", "/usr/lib/pkgconfig"))


def _write(file: Path, text: str) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def _strip(arch: Architecture, how: str, *files: Path) -> None:
    host.capture(f"{arch.triplet}-strip", how, "--remove-section=.comment", "--remove-section=.note",
                 "--enable-deterministic-archives", *files)


def _needs(arch: Architecture, program: Path) -> str:
    listing = host.capture("readelf", "--dynamic", "--version-info", program)
    glibc = max(int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", listing))
    gcc = host.capture(f"{arch.triplet}-g++", "-dumpversion").strip()
    providers = _PROVIDERS | {"libc": f"libc6 (>= 2.{glibc})", "libm": f"libc6 (>= 2.{glibc})",
                              "libstdc++": f"libstdc++6 (>= {gcc})"}
    names = re.findall(r"\(NEEDED\).*\[(lib[^.]+)\.so", listing)
    if unknown := set(names) - set(providers):
        raise host.Failure(f"{program.name} needs {', '.join(unknown)}: name the package in {__file__}")
    return ", ".join(sorted({providers[name] for name in names}))


def _maintainer() -> str:
    """The project has no address, so whoever hands the packages on gives theirs, as Debian's tools ask."""
    name = os.environ.get("DEBFULLNAME", "The schedwhy project")
    return f"{name} <{os.environ.get('DEBEMAIL', 'schedwhy@example.org')}>"


def _seal(root: Path, arch: Architecture, out: Path, synopsis: str, holds: str, **fields: str) -> Path:
    documents = root / "usr/share/doc" / root.name
    _write(documents / "copyright", (host.REPOSITORY / "LICENSE").read_text())
    changed = email.utils.formatdate((host.REPOSITORY / "CHANGELOG.md").stat().st_mtime, localtime=True)
    changelog = (f"schedwhy ({version()}) unstable; urgency=medium\n\n"
                 f"  * See CHANGELOG.md in the package schedwhy.\n\n -- {_maintainer()}  {changed}\n")
    (documents / "changelog.gz").write_bytes(gzip.compress(changelog.encode(), mtime=0))
    if (overrides := _CONTROL / f"{root.name}.lintian-overrides").exists():
        _write(root / "usr/share/lintian/overrides" / root.name, overrides.read_text())

    files = sorted(file for file in root.glob("usr/**/*") if file.is_file() and not file.is_symlink())
    _write(root / "DEBIAN/md5sums", "".join(
        f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(root)}\n" for file in files))
    paragraphs = "\n.\n".join(textwrap.fill(text, 76) for text in (_ABOUT, holds))
    control = {
        "Package": root.name, "Source": "schedwhy", "Version": version(), "Architecture": arch.name,
        "Priority": "optional", "Maintainer": _maintainer(), **fields,
        "Installed-Size": str(sum(file.stat().st_size // 1024 + 1 for file in files)),
        "Description": synopsis + "\n" + textwrap.indent(paragraphs, " "),
    }
    _write(root / "DEBIAN/control", "".join(f"{key}: {value}\n" for key, value in control.items()))
    host.capture("chmod", "-R", "u=rwX,go=rX", root)
    for shared in root.rglob("libschedwhy.so.*.*"):
        shared.chmod(0o644)
    package = out / f"{root.name}_{version()}_{arch.name}.deb"
    host.capture("dpkg-deb", "--root-owner-group", "--build", root, package)
    return package
