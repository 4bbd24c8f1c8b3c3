"""How many hardware queues a CUDA context gets.

A context with one queue is made and destroyed in under half the time of one with the usual eight.
The driver does that for one process at a time, so it is a large part of a class's time.
"""

import re

from warpgrade.toolchain.build_folder import BuildFolder

ONE = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
# Contexts are made while the file is compiled, so only its text is known.
_MAY_USE_STREAMS = re.compile(r"\bcu[\w:]*(stream|graph)", re.IGNORECASE)


def environment(build: BuildFolder) -> dict[str, str]:
    """One queue makes no difference to code that has only the default stream."""
    assignment = build.assignment
    frozen = (path.read_text("utf-8", "replace") for path in (assignment.main, *assignment.headers))
    texts = (*build.source.files.values(), *frozen)
    return {} if any(map(_MAY_USE_STREAMS.search, texts)) else ONE
