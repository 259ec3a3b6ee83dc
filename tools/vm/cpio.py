"""Writes the "newc" archives that the kernel unpacks at boot. Root owns every entry, whoever runs this."""

import stat
from pathlib import PurePosixPath
from typing import BinaryIO


class Archive:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._folders = {PurePosixPath("/")}
        self._inode = 0

    def add_folder(self, path: str | PurePosixPath) -> None:
        folder = PurePosixPath(path)
        if folder not in self._folders:
            self._folders.add(folder)
            self._add(folder, stat.S_IFDIR | 0o755, b"")

    def add_file(self, path: str | PurePosixPath, content: bytes, permissions: int = 0o644) -> None:
        self._add(PurePosixPath(path), stat.S_IFREG | permissions, content)

    def add_link(self, path: str | PurePosixPath, target: str | PurePosixPath) -> None:
        self._add(PurePosixPath(path), stat.S_IFLNK | 0o777, bytes(PurePosixPath(target)))

    def finish(self) -> None:
        self._write_entry(b"TRAILER!!!", 0, b"")

    def _add(self, path: PurePosixPath, mode: int, content: bytes) -> None:
        self.add_folder(path.parent)
        self._write_entry(bytes(path.relative_to("/")), mode, content)

    def _write_entry(self, name: bytes, mode: int, content: bytes) -> None:
        self._inode += 1
        uid = gid = mtime = checksum = 0
        links = 1
        devices = (0, 0, 0, 0)
        fields = (self._inode, mode, uid, gid, links, mtime, len(content), *devices, len(name) + 1, checksum)
        self._write_padded(b"070701" + b"".join(b"%08x" % field for field in fields) + name + b"\0")
        self._write_padded(content)

    def _write_padded(self, data: bytes) -> None:
        self._stream.write(data)
        self._stream.write(bytes(-len(data) % 4))
