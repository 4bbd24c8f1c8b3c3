import pytest
from click.testing import CliRunner

from warpgrade import cli
from warpgrade.authoring import scaffold
from warpgrade.model import assignment


@pytest.fixture
def warpgrade():
    """Runs a command in this process. A UsageError is raised, not printed."""

    def run(*words):
        return CliRunner().invoke(cli.application(words[0]), words, catch_exceptions=False)

    return run


@pytest.fixture
def course(tmp_path, monkeypatch):
    scaffold.make_course(tmp_path / "course")
    monkeypatch.chdir(tmp_path / "course")
    return tmp_path / "course"


@pytest.fixture
def sample(course):
    """What `warpgrade new` makes."""
    scaffold.add_assignment("sample")
    return assignment.load("sample")


@pytest.fixture
def edit():
    def replace(path, old, new):
        text = path.read_text()
        assert old in text
        path.write_text(text.replace(old, new))

    return replace
