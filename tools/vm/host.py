"""The machine that runs the tool: the checkout, its programs and the terminal."""

import functools
import shlex
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


class Failure(Exception):
    """A problem to show to the user as a message, without a traceback."""


def say(message: str) -> None:
    """Writes to stderr, because stdout belongs to the guest."""
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path) -> None:
    """Runs a program whose progress the user should see."""
    result = subprocess.run(command, cwd=REPOSITORY, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    if result.returncode != 0:
        raise Failure(f"failed: {_quoted(command)}")


def capture(*command: str | Path, cwd: Path | None = None) -> str:
    """Returns a program's stdout. The user sees its output only if it fails."""
    result = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if result.returncode != 0:
        raise Failure(f"failed: {_quoted(command)}\n{result.stdout}{result.stderr}".rstrip())
    return result.stdout


def install_packages(packages: set[str]) -> None:
    run(REPOSITORY / "tools/install-packages", *sorted(packages))


@functools.cache
def architecture() -> str:
    return capture("dpkg", "--print-architecture").strip()


def _quoted(command: tuple[str | Path, ...]) -> str:
    return shlex.join(str(word) for word in command)
