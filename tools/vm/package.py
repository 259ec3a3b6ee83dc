"""Makes what users install, checks the packages, and tries each static binary in a guest."""

import argparse
import shutil
import sys
from pathlib import Path

from . import build, deb, host, jobs, pi_zero
from .guests import AMD64, ARM64, ARMEL, ARMHF, GUESTS, Architecture

_OUT = host.REPOSITORY / "build/packages"
_ARCHITECTURES = {arch.name: arch for arch in (AMD64, ARM64, ARMHF)}
_TRIAL = """set -e
PROGRAM record -g -- sh -c 'for i in 1 2; do taskset -c 0 timeout 2 sh -c "while :; do :; done" & done; wait'
PROGRAM explain | tee explanation
grep -q 'It was the scheduler' explanation
PROGRAM ps -o user= -p 1 | grep -x root
"""
_TRIAL_SECONDS = 600


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/package", description=f"Builds Debian packages and static binaries into {_OUT}.")
    parser.add_argument("--arch", action="append", choices=_ARCHITECTURES, help="default: all of them")
    parser.add_argument("--no-guests", action="store_true", help="do not try the static binaries in QEMU")
    arguments = parser.parse_args()
    try:
        host.run(host.REPOSITORY / "tools/build")  # it writes the manual for all
        _OUT.mkdir(exist_ok=True)
        host.install_packages({"binutils", "libbz2-dev", "lintian"})
        for arch in (_ARCHITECTURES[name] for name in arguments.arch or _ARCHITECTURES):
            _make_packages(arch)
            static = _make_static(arch)
            if not arguments.no_guests:
                _try_in_guest(arch, static)
    except (host.Failure, OSError) as error:
        host.say(f"package: {error}")
        return 1
    return 0


def _make_packages(arch: Architecture) -> None:
    host.install_packages(build.host_packages(arch))
    build.build_targets(arch, "schedwhy", "library")
    packages = deb.make_packages(arch, _OUT)
    host.run("lintian", "--allow-root", "--fail-on", "error,warning", *packages)
    print(*packages, sep="\n")


def _make_static(arch: Architecture) -> Path:
    built_for = ARMEL if arch == ARMHF else arch
    host.install_packages(build.host_packages(built_for))
    build.build_targets(built_for, "schedwhy_static")
    static = Path(shutil.copy(build.folder(built_for) / "schedwhy_static", _OUT / f"schedwhy-{arch.name}"))
    if "interpreter" in host.capture("env", "LC_ALL=C", "readelf", "--program-headers", static):
        raise host.Failure(f"{static} is not static")
    print(static)
    return static


def _try_in_guest(arch: Architecture, static: Path) -> None:
    host.install_packages({arch.qemu_package})
    trial = _TRIAL.replace("PROGRAM", static.name)
    if arch == ARMHF:
        return pi_zero.run_commands(static, trial, _TRIAL_SECONDS)
    guest = next(guest for guest in GUESTS if guest.kernel_arch == guest.user_arch == arch)
    verdict = jobs.run_commands(jobs.Job(guest, [static], None, _TRIAL_SECONDS), trial)
    if verdict.status != 0:
        raise host.Failure(f"{static.name} failed in the guest {guest.name}: {verdict.closing_line}")


if __name__ == "__main__":
    sys.exit(main())
