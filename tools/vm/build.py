"""Builds the project for a guest's architecture."""

from pathlib import Path

from . import host, sysroot
from .guests import Architecture

NATIVE = host.REPOSITORY / "build/release"
# Relative to the build folder. live_tests finds the others from its own path, so guests keep this layout.
PROGRAMS = (
    Path("schedwhy"),
    Path("tests/live_tests"),
    Path("tests/library_tests"),
    Path("tests/workload"),
    Path("tests/planted"),
    Path("tests/libplanted_library.so"),
    Path("tests/probed"),
    Path("tests/libprobed_library.so"),
    Path("tests/profiled"),
    Path("tests/profiled_fp"),
    Path("tests/stalling"),
    Path("tests/libprofiled_plugin.so"),
    Path("tests/libfake_devices.so"),
)


def folder(arch: Architecture) -> Path:
    return NATIVE if arch.is_native else host.REPOSITORY / "build" / arch.name


def host_packages(arch: Architecture) -> set[str]:
    if arch.is_native:
        return set()  # tools/build installs its own
    compiler = "g++-" + arch.triplet.replace("_", "-")
    return {"clang", "cmake", "esbuild", "ninja-build", "pkgconf", "systemtap-sdt-dev", compiler}


def build(arch: Architecture) -> None:
    if arch.is_native:
        host.run(host.REPOSITORY / "tools/build", "--tests")
    else:
        build_targets(arch, *(program.name for program in PROGRAMS))


def build_targets(arch: Architecture, *targets: str) -> None:
    """A native build folder must have been set up by tools/build."""
    host.say(f"{arch.name}: building")
    if not arch.is_native:
        host.capture(
            "cmake", "-S", host.REPOSITORY, "-B", folder(arch), "-G", "Ninja",
            "-DCMAKE_BUILD_TYPE=Release",
            "-DSCHEDWHY_TESTS=ON",
            "-DSCHEDWHY_LIVE_TESTS_ONLY=ON",
            f"-DCMAKE_TOOLCHAIN_FILE=cmake/toolchains/{arch.name}.cmake",
            f"-DSCHEDWHY_SYSROOT={sysroot.fetch(arch)}",
        )
    host.run("cmake", "--build", folder(arch), "--target", *targets)
