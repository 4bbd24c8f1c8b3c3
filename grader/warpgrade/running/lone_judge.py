"""A judge with no submission, for questions about an assignment itself."""

import contextlib
from collections.abc import Iterator

from warpgrade.assignment import Assignment
from warpgrade.building.builder import Builder
from warpgrade.building.emulated import EmulatedBuilder
from warpgrade.gpu import lock
from warpgrade.gpu.probe import Device
from warpgrade.jail import Jail, scratch_folder
from warpgrade.running.on_gpu import builder_for
from warpgrade.running.session import Launch, Session


@contextlib.contextmanager
def lone_judge(assignment: Assignment, device: Device | None = None) -> Iterator[Session]:
    """With a device, the judge works there, as it does for large cases."""
    builder: Builder = builder_for(device) if device else EmulatedBuilder()
    with contextlib.ExitStack() as held:
        scratch = held.enter_context(scratch_folder())
        launch = Launch(
            builder.judge(assignment),
            builder.runner(),
            scratch / "none.so",
            Jail("none", scratch),
            place="device" if device else "host",
            env=device.environment if device else {},
        )
        if device:
            held.enter_context(lock.seat(device))
            held.enter_context(lock.shared(device))
        session = held.enter_context(Session(launch))
        session.ask("open")
        yield session
