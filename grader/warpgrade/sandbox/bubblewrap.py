"""A view, enforced with namespaces."""

import functools
import os
import shutil
from pathlib import Path

from warpgrade.model.errors import GraderFault
from warpgrade.model.paths import tool_prefix
from warpgrade.sandbox.view import View

_NAMESPACES = ("--unshare-ipc", "--unshare-net", "--unshare-pid", "--unshare-uts")
# What common/jail/confine.cpp needs in order to leave root.
_TO_LEAVE_ROOT = ("CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP", "CAP_DAC_OVERRIDE")


def command(view: View, leave_root: bool) -> list[str | Path]:
    """The words that go before a command to run it in new namespaces."""
    bwrap = shutil.which("bwrap") or shutil.which("bwrap", path=tool_prefix() / "bin")
    if bwrap is None:
        raise GraderFault("bwrap is not installed")
    words: list[str | Path] = [bwrap, *_NAMESPACES, "--as-pid-1", "--die-with-parent"]
    words += ["--cap-drop", "ALL"]
    if leave_root:
        words += [word for name in _TO_LEAVE_ROOT for word in ("--cap-add", name)]
    else:
        words += ["--unshare-user"]

    words += ["--proc", "/proc", "--dev", "/dev", "--bind", view.scratch, "/dev/shm"]
    if os.geteuid() == 0:
        words += [word for path in _kernel_settings() for word in ("--ro-bind", path, path)]
    words += [word for device in view.devices for word in ("--dev-bind", device, device)]

    # A folder must be mounted before anything inside it.
    holes = view.holes()
    for path in sorted({*view.roots(), *holes, view.scratch}):
        if path == view.scratch:
            words += ["--bind", path, path]
        else:
            words += ["--tmpfs", path] if path in holes else ["--ro-bind", path, path]
    for link in sorted(view.links):
        if not view.shows(link.parent) and not link.is_relative_to(view.scratch):
            words += ["--symlink", link.resolve(), link]
    for path in (*holes, Path("/dev"), Path("/")):
        words += ["--remount-ro", path]
    return words


@functools.cache
def _kernel_settings() -> list[Path]:
    """The folders of /proc that root could change. Bubblewrap covers only some of them."""
    folders = Path("/proc").glob("[a-z]*")
    return [folder for folder in folders if folder.is_dir() and not folder.is_symlink()]
