"""Lanes that repeat cases under a checker, in the background."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from warpgrade.running.lane import Lane

_POLL_S = 0.05


class Checkers:
    def __init__(self, lanes: Sequence[Lane]) -> None:
        self._lanes = lanes
        self._pool = ThreadPoolExecutor(len(lanes) or 1)
        self._running: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.ExitStack() as lanes, self._pool:
            for lane in self._lanes:
                lane.cancelled = True
                lanes.enter_context(lane)
            self._wait()

    def begin(self, work: Callable[[Lane], None]) -> None:
        self._running += [self._pool.submit(work, lane) for lane in self._lanes]

    def finish(self) -> None:
        self._wait()
        while self._running:
            self._running.pop().result()

    def _wait(self) -> None:
        while not all(each.done() for each in self._running):
            for lane in self._lanes:
                if lane.cancelled or (lane.current and lane.current.group in lane.sheet.hung):
                    lane.interrupt()
            wait(self._running, _POLL_S)
