"""One line of what `warpgrade verify` reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    subject: str
    status: Literal["ok", "failed", "skipped"]
    detail: str
