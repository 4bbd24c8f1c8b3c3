"""Turns the emulator's log into findings on source lines. common/emulator/runtime/log.h has the
format. A process that holds student code wrote it, so nothing in it is trusted."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from warpgrade.compiler import cxx
from warpgrade.jail import Jail
from warpgrade.process import Limits, run, run_trusted
from warpgrade.result import Finding, Severity

_MAX_RECORDS = 200
_MAX_MESSAGE = 700
_KINDS = (
    "out-of-bounds|race|uninitialised-read|misaligned|divergent-barrier|deadlock|invalid-launch"
    "|invalid-call|host-pointer|device-pointer|crash|needs-gpu|uncoalesced|bank-conflict"
    "|undefined-result"
)
_ADDRESSES = r"((?:[0-9a-f]{1,12} ){0,32})"
_FINDING = re.compile(
    rf"^finding\t({_KINDS})\t(error|advice)\t{_ADDRESSES}\t{_ADDRESSES}\t(.*)", re.MULTILINE
)
_TRAFFIC = re.compile(r"^traffic\t([0-9]{1,18})$", re.MULTILINE)
_PLACE = re.compile(r"(.*):([0-9]{1,9})(?: \(discriminator [0-9]+\))?")
_LOOKUP_LIMITS = Limits(wall_s=60, cpu_s=10, memory_bytes=1 << 30)
# The bounds check of an index says less than the check of the access that follows it.
_INDEX_CHECK = " uses index "

# The places of each address, innermost call first.
_Places = dict[str, list[tuple[str, int]]]


@dataclass(frozen=True)
class EmulatorLog:
    findings: list[Finding]
    # The bytes of all 32-byte sectors that warps asked of global memory. Checked runs only.
    global_bytes: int | None


def read_log(text: str, library: Path, source_name: str, jail: Jail | None = None) -> EmulatorLog:
    """Findings come once for each kind and pair of lines, errors first.

    The library is a stranger's file, so its lines are looked up inside `jail`.
    """
    traffic = [int(count) for count in _TRAFFIC.findall(text)]
    records = sorted(
        dict.fromkeys(_FINDING.findall(text)),
        key=lambda record: (record[1] != "error", _INDEX_CHECK in record[4]),
    )[:_MAX_RECORDS]
    places = _look_up(library, {each for r in records for each in (r[2] + r[3]).split()}, jail)

    def line_of(addresses: str) -> int | None:
        found = (place for address in addresses.split() for place in places[address])
        return next((line for file, line in found if file == source_name and line), None)

    findings: dict[tuple[str, frozenset[int | None]], Finding] = {}
    for kind, severity_name, addresses, other_addresses, message in records:
        severity: Severity = "error" if severity_name == "error" else "advice"
        line, other_line = line_of(addresses), line_of(other_addresses)
        finding = Finding(kind, severity, _sentence(message, line, other_line), line, other_line)
        findings.setdefault((kind, frozenset((line, other_line))), finding)
    return EmulatorLog(list(findings.values()), sum(traffic) if traffic else None)


def _sentence(message: str, line: int | None, other_line: int | None) -> str:
    other = "another line" if other_line is None else f"line {other_line}"
    if other_line is not None and other_line == line:
        other = "this same line"
    text = "".join(each if each.isprintable() else " " for each in message[:_MAX_MESSAGE])
    return (text[:1].upper() + text[1:]).replace("{other}", other)


def _look_up(library: Path, addresses: set[str], jail: Jail | None) -> _Places:
    if not addresses:
        return {}
    places = _known_places(library, library.stat().st_mtime_ns)
    wanted = sorted(addresses - places.keys())
    if wanted:
        command = [_addr2line(), "-a", "-i", "-e", str(library), *wanted]
        output = run(command, jail=jail, limits=_LOOKUP_LIMITS)
        answers = re.split(r"^0x[0-9a-f]+\n", output.output, flags=re.MULTILINE)[1:]
        places.update({address: [] for address in wanted})
        for address, answer in zip(wanted, answers, strict=False):
            matches = map(_PLACE.fullmatch, answer.split("\n"))
            places[address] = [
                (each[1].rpartition("/")[2], int(each[2])) for each in matches if each
            ]
    return places


@functools.lru_cache(maxsize=64)
def _known_places(library: Path, modified: int) -> _Places:
    """What has been looked up so far in one build of a library."""
    return {}


@functools.cache
def _addr2line() -> str:
    """It comes with the linker, which may be in the compiler's own folder and not on PATH."""
    return run_trusted([cxx(), "-print-prog-name=addr2line"]).strip()
