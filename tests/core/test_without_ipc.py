"""Where processes cannot share GPU memory, large cases travel through host memory."""

import pytest

from warpgrade.backends.running.session import Session


@pytest.mark.gpu
def test_grades_do_not_depend_on_shared_gpu_memory(grade, monkeypatch):
    plain = Session.open
    monkeypatch.setattr(Session, "open", lambda self, ipc=False, **rest: plain(self, **rest))
    right = grade(backend="gpu")
    assert {case.timing.window_ms for case in right.cases if case.timed} == {None}
    assert (right.verdict, right.provisional, right.review) == ("pass", False, ())
    assert all(case.time_ms for case in right.cases if case.timed)
    wrong = grade("out[i] = answer;", "out[i] = i == 500'000 ? 0 : answer;", "gpu")
    assert {case.timed for case in wrong.cases if case.verdict == "wrong"} == {True}
