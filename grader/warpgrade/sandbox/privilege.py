"""Whether a grader that runs as root can give a submission a user of its own."""

import os
import secrets
from pathlib import Path

_DAC_OVERRIDE, _KILL, _SETGID, _SETUID, _SETPCAP, _SYS_PTRACE, _SYS_ADMIN = 1, 5, 6, 7, 8, 19, 21
# Above the users of directories and of containers, and below 2^31.
_UNUSED_USERS = range(0x7000_0000, 0x7100_0000)
_NOBODY = 65534


def spare_user(namespaces: bool, gpu: bool) -> int | None:
    """A user for one jail, or None where it must keep the grader's, without its capabilities."""
    needed = [_DAC_OVERRIDE, _KILL, _SETGID, _SETUID, _SETPCAP]
    if namespaces:
        needed.append(_SYS_ADMIN)
    if gpu:
        needed.append(_SYS_PTRACE)  # to see which libraries another user's process has loaded
    if os.geteuid() != 0 or not _has_capabilities(needed):
        return None
    return next(filter(_exists, (secrets.choice(_UNUSED_USERS), _NOBODY)), None)


def _has_capabilities(bits: list[int]) -> bool:
    status = Path("/proc/self/status").read_bytes()
    held = int(status.partition(b"CapEff:")[2].split()[0], 16)
    return all(held >> bit & 1 for bit in bits)


def _exists(user: int) -> bool:
    """A container may have only some of the machine's user numbers."""
    lines = Path("/proc/self/uid_map").read_text().splitlines()
    ranges = (map(int, line.split()) for line in lines)
    return any(first <= user < first + count for first, _, count in ranges)
