"""Keeps a grading's timing judge for the next grading, which then need not make its context, load
the vendor's library or calibrate its clocks. A judge holds no student code, and between runners
it holds no case."""

import threading
import time
from dataclasses import dataclass

from warpgrade.backends.gpu import lock, queues
from warpgrade.backends.gpu.probe import Device
from warpgrade.backends.running.judge import Judge
from warpgrade.backends.running.session import SessionConfig

# Then an idle judge ends, and gives its memory back.
_KEPT_S = 20


@dataclass
class _Spare:
    kind: object
    kept_at: float
    # None while a grading has it.
    judge: Judge | None
    timer: threading.Timer


_spares: dict[Device, _Spare] = {}
_lock = threading.Lock()


def is_expected(device: Device, config: SessionConfig) -> bool:
    """Whether `take` will probably find one, once this grading has the GPU alone."""
    spare = _spares.get(device)
    return bool(
        spare and spare.kind == _kind(config) and time.monotonic() - spare.kept_at < _KEPT_S
    )


def take(device: Device, config: SessionConfig) -> Judge | None:
    spare = _spares.get(device)
    judge = _remove(spare) if spare and spare.kind == _kind(config) else None
    if judge and not judge.process.family():  # Something has killed it meanwhile.
        judge.stop()
        return None
    return judge


def keep(device: Device, config: SessionConfig, judge: Judge) -> None:
    """The caller has the GPU alone."""
    if earlier := _spares.get(device):
        _stop(earlier)
    timer = threading.Timer(_KEPT_S, lambda: _stop_when_shared(device, spare))
    spare = _spares[device] = _Spare(_kind(config), time.monotonic(), judge, timer)
    timer.daemon = True  # A judge exits by itself when the grader does.
    timer.start()


def stop(device: Device) -> None:
    if spare := _spares.pop(device, None):
        _stop_when_shared(device, spare)


def _stop_when_shared(device: Device, spare: _Spare) -> None:
    with lock.shared(device):  # Destroying a context would disturb another grading's times.
        _stop(spare)


def _kind(config: SessionConfig) -> object:
    return config.judge, [config.env.get(name) for name in queues.ONE]


def _remove(spare: _Spare) -> Judge | None:
    with _lock:
        spare.timer.cancel()
        judge, spare.judge = spare.judge, None
    return judge


def _stop(spare: _Spare) -> None:
    if judge := _remove(spare):
        judge.stop()
