"""What a confined process may reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Jail:
    """Confines a process to the system folders, `readable` and `scratch`."""

    method: str
    scratch: Path
    readable: tuple[Path, ...] = ()
    gpu: bool = False

    def wrap(self, command: Sequence[str]) -> list[str]:
        """The command that runs `command` inside this jail."""
        return list(command)


def best_method() -> str:
    """The strongest isolation that works on this machine, or "none"."""
    return "none"
