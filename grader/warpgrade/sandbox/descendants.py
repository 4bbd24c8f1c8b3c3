"""Finds the descendants of a process.

Every limited process asks ten times a second. Reading each process's parent every time, as psutil
does, takes all of Python's time when a class has dozens of them. So parents are remembered.
"""

import contextlib
import os
import threading
from collections import defaultdict

import psutil

# A process's number, and the inode of its folder in /proc, which differs if the number is reused.
_Identity = tuple[int, int]
_NO_PARENT = (0, 0)

_parents: dict[_Identity, _Identity] = {}
_lock = threading.Lock()


def of(pid: int) -> list[int]:
    """Parents come before their children."""
    children = defaultdict(list)
    with _lock:
        _update()
        for (child, _), (parent, _) in _parents.items():
            children[parent].append(child)
    found = children.pop(pid, [])
    for each in found:
        found += children.pop(each, [])
    return found


def _update() -> None:
    with os.scandir("/proc") as entries:
        inodes = {int(entry.name): entry.inode() for entry in entries if entry.name.isdigit()}
    living = {*inodes.items(), _NO_PARENT}
    # A process gets another parent only when its own ends.
    for child in [each for each, parent in _parents.items() if not {each, parent} <= living]:
        del _parents[child]
    for child in inodes.items() - _parents.keys():
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(child[0]).ppid()
            _parents[child] = (parent, inodes.get(parent, 0))
