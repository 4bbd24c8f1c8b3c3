"""An installed Warpgrade works away from the checkout."""

import os
import shutil
import site
import sys

import pytest

from support import ROOT
from warpgrade.sandbox.process import run, run_trusted

KERNEL = ROOT / "solutions" / "hw1" / "2_tiled.cu"
PROGRAM = ROOT / "tests" / "emulator" / "vector_addition.cu"
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def from_wheel(folder):
    run_trusted([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT])
    return next(folder.glob("*.whl"))


def from_git(_):
    return f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else pytest.skip("not a git checkout")


@pytest.mark.parametrize("origin", [from_wheel, from_git])
def test_it_grades_a_kernel_and_writes_a_handout_without_solutions(origin, tmp_path):
    pytest.importorskip("hatchling")
    installed = tmp_path / "site"
    run_trusted([*PIP, "install", *OFFLINE, "--target", installed, origin(tmp_path)])
    shutil.copy(KERNEL, tmp_path / "mine.cu")
    # -S leaves out any .pth file that points at the checkout.
    path = os.pathsep.join([str(installed), *site.getsitepackages()])
    env = {"PYTHONPATH": path, "NVCC": ""}

    def warpgrade(*words):
        script = installed / "bin" / "warpgrade"
        done = run([sys.executable, "-S", script, *words], cwd=tmp_path, env=env)
        assert done.ok, done.output
        return done.output

    assert "Passed." in warpgrade("check", "hw1", "mine.cu", "--only", "m=8 positive")
    if origin is from_wheel:
        assert "0 wrong" in warpgrade("run", PROGRAM)
        pytest.importorskip("tomli_w")
        warpgrade("handout", "hw1", "students")
        assert any(installed.rglob(KERNEL.name))
        assert (tmp_path / "students" / "Makefile").exists()
        assert not any((tmp_path / "students").rglob(KERNEL.name))


def test_set_up_notices_a_package_that_has_become_too_old(tmp_path):
    def missing():
        script = 'source "$0"; find_missing_packages; echo "${missing[@]}"'
        done = run(
            ["bash", "-euc", script, ROOT / "scripts/setup.sh"], env={"PYTHONPATH": str(tmp_path)}
        )
        assert done.ok, done.output
        return done.output.split()

    assert missing() == missing() == []
    (tmp_path / "click-7.1.2.dist-info").mkdir()
    (tmp_path / "click-7.1.2.dist-info/METADATA").write_text("Name: click\nVersion: 7.1.2\n")
    assert missing() == missing() == ["click>=8.1"]
