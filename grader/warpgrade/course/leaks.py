"""Looks for reference solutions and mistakes among files that are about to be handed out."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from warpgrade import source

# Code is compared in overlapping runs of this many tokens, so layout and comments do not matter.
_RUN = 12
# In the bundled course, a skeleton has at most a fifth of a solution, and 110 tokens in a row.
_LEAKED_SHARE = 0.5
_LEAKED_IN_A_ROW = 200


def find(folder: Path, solutions: list[Path]) -> Iterator[str]:
    """Says which files under `folder` hold most of a solution, or a long stretch of one."""
    secrets = {path: runs for path in solutions if (runs := _runs(path))}
    every_secret = {run for runs in secrets.values() for run in runs}
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        if shared := every_secret.intersection(_runs(path)):
            leaked = [each for each, runs in secrets.items() if _is_leaked(runs, shared)]
            if leaked:
                closest = max(leaked, key=lambda each: _share(secrets[each], shared))
                yield f"{path.relative_to(folder)} holds code of {closest}"


def _is_leaked(runs: list[int], shared: set[int]) -> bool:
    stretches = (
        len(list(each)) for found, each in itertools.groupby(runs, shared.__contains__) if found
    )
    return _share(runs, shared) >= _LEAKED_SHARE or max(stretches, default=0) >= _LEAKED_IN_A_ROW


def _share(runs: list[int], shared: set[int]) -> float:
    return sum(run in shared for run in runs) / len(runs)


def _runs(path: Path) -> list[int]:
    """Keeps the words of comments that hold code, since commenting a solution out hides nothing."""
    text = source.decode(path.read_bytes())
    text = re.sub(r"//(?![^\n]*[;{}]\s*(//.*)?$)[^\n]*|//", "", text, flags=re.MULTILINE)
    tokens = re.findall(r"\w+|\S", text)
    return [hash(tuple(tokens[first : first + _RUN])) for first in range(len(tokens) - _RUN + 1)]
