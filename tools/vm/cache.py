"""Folders that are slow to make and shared between checkouts."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from .guests import Architecture


def folder(arch: Architecture) -> Path:
    """cmake/toolchains/debian-cross.cmake finds the sysroot by the same rule."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not base.is_absolute():
        base = Path.home() / ".cache"
    return base / "schedwhy" / arch.name


def entry(arch: Architecture, name: str, recipe: str, fill: Callable[[Path], None]) -> Path:
    """Returns the folder `name`, first filling it if it is missing or was made from another recipe.

    The folder is filled under another name, so an interrupted run never leaves half an entry.
    """
    finished = folder(arch) / name
    finished.parent.mkdir(parents=True, exist_ok=True)
    with open(finished.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = finished / ".recipe"
        if stamp.exists() and stamp.read_text() == recipe:
            return finished
        partial = finished.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        fill(partial)
        (partial / stamp.name).write_text(recipe)
        stamp.unlink(missing_ok=True)
        shutil.rmtree(finished, ignore_errors=True)
        partial.rename(finished)
    return finished
