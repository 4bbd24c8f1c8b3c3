"""A judge's process, and the grader's connection to it."""

import contextlib
import re
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from warpgrade.backends.running.replies import Record
from warpgrade.model.errors import GraderFault, OutOfGpuMemory
from warpgrade.sandbox.process import Process

# Where the judge draws inputs and checks outputs.
Place = Literal["host", "device"]

_PACKET_BYTES = 1 << 20
_DETAILS = ("mismatch", "picture", "row", "mutation")
# The judge limits each call of the student's code. This ends a judge that is stuck itself.
_PATIENCE_S = 900
# What the CUDA runtime says, and the status that cuBLAS gives.
_OUT_OF_MEMORY = re.compile(r"out of memory|cuBLAS: status 3")


def fault(message: str) -> GraderFault:
    """For a failure of the harness, in the judge or in the runner."""
    return (OutOfGpuMemory if _OUT_OF_MEMORY.search(message) else GraderFault)(message)


class Judge:
    """It serves one runner at a time."""

    def __init__(self, program: Path, place: Place, env: Mapping[str, str]) -> None:
        # The start and the end of its last calibration, by time.monotonic.
        self.calibration_period = (0.0, 0.0)
        self._socket, other_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with other_end, contextlib.ExitStack() as kept:
            kept.enter_context(self._socket).settimeout(_PATIENCE_S)
            line = other_end.fileno()
            self.process = Process([program, str(line), place], env=env, pass_fds=[line])
            kept.pop_all()

    def hang_up(self) -> None:
        """Makes the judge exit, and after it its runner, in good order."""
        self._socket.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        with self._socket:
            self.process.stop()

    def ask(
        self, kind: str, fields: Mapping[str, object], descriptors: Sequence[int] = ()
    ) -> tuple[Record, list[Record]]:
        """The record that closes the answer, and those that came before it."""
        details = []
        try:
            request = Record(kind, {key: str(value) for key, value in fields.items()})
            self._socket.send(request.line().encode())
            if descriptors:
                socket.send_fds(self._socket, [b"+"], descriptors)
            while (record := Record.parse(self._socket.recv(_PACKET_BYTES))).kind in _DETAILS:
                details.append(record)
        except (BrokenPipeError, ConnectionResetError):
            record = Record("", {})
        except OSError as error:
            raise GraderFault(f"The judge does not answer: {error}.") from error
        if record.kind == "fault":
            raise fault(f"The judge failed: {record.fields['message']}.")
        if not record.kind:
            raise GraderFault(f"The judge stopped. {self.process.wait(1).output}".strip())
        return record, details
