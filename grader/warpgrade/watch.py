"""Repeats an action whenever a file is saved."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import watchfiles

from warpgrade.report import terminal
from warpgrade.report.text import printable

_LOOK_AGAIN_MS = 500


def on_every_save(path: Path, action: Callable[[], object]) -> None:
    """Until Ctrl-C."""
    console = terminal.console()
    # Many editors save by replacing the file, so the folder is watched. Looking again at intervals
    # catches a save during the action, and file systems that send no events.
    events = watchfiles.watch(
        path.resolve().parent, recursive=False, rust_timeout=_LOOK_AGAIN_MS, yield_on_timeout=True
    )
    saved = path.stat().st_mtime_ns
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            console.clear()
            action()
            console.print(f"\nWatching {printable(path.name)}. Ctrl-C stops.", style="dim")
            for _ in events:
                with contextlib.suppress(FileNotFoundError):
                    if saved != (saved := path.stat().st_mtime_ns):
                        break
