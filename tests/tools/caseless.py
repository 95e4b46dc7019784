"""Mounts a folder so that names keep their case and match in any, as they do on macOS.

Usage: caseless.py FOLDER MOUNT_POINT

The drivers for exFAT and NTFS cannot stand in: one goes on finding a deleted file under its other
spellings for a second, and the other lists every name in lower case.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fuse import FUSE  # type: ignore[import-not-found]


def real(path: str) -> Path:
    found = Path(sys.argv[1])
    for name in Path(path).parts[1:]:
        names = os.listdir(found) if found.is_dir() else []
        found /= next((it for it in names if it.casefold() == name.casefold()), name)
    return found


def status(path: str, handle: int | None) -> dict[str, int]:
    stat = real(path).lstat() if handle is None else os.fstat(handle)
    plain = {key: getattr(stat, key) for key in dir(stat) if key.startswith("st_")}
    return plain | {f"st_{it}time": plain[f"st_{it}time_ns"] for it in "acm"}


class Operations(SimpleNamespace):
    def __call__(self, name: str, *arguments: object) -> object:
        return getattr(self, name)(*arguments)


calls: dict[str, Callable[..., Any]] = {
    "getattr": status,
    "readdir": lambda path, _: [".", "..", *os.listdir(real(path))],
    "mkdir": lambda path, mode: os.mkdir(real(path), mode),
    "rmdir": lambda path: os.rmdir(real(path)),
    "unlink": lambda path: os.unlink(real(path)),
    "rename": lambda old, new: os.rename(real(old), real(new)),
    "chmod": lambda path, mode: os.chmod(real(path), mode),
    "chown": lambda path, user, group: os.lchown(real(path), user, group),
    "utimens": lambda path, times: os.utime(real(path), ns=times),
    "truncate": lambda path, size, _=None: os.truncate(real(path), size),
    "create": lambda path, mode: os.open(real(path), os.O_RDWR | os.O_CREAT, mode),
    "open": lambda path, flags: os.open(real(path), flags),
    "read": lambda _, size, offset, handle: os.pread(handle, size, offset),
    "write": lambda _, data, offset, handle: os.pwrite(handle, data, offset),
    "release": lambda _, handle: os.close(handle),
}

FUSE(
    Operations(use_ns=True, **calls),
    sys.argv[2],
    use_ino=True,
    hard_remove=True,
    entry_timeout=0,
    attr_timeout=0,
)
