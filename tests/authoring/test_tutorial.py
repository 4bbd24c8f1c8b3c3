"""Follows the tutorial in docs/authoring.md, from the page's own text."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from support import ROOT

PAGE = (ROOT / "docs" / "authoring.md").read_text()
TUTORIAL = re.search(r"^## Tutorial.*?(?=^## )", PAGE, re.DOTALL | re.MULTILINE)[0]
# A block of commands, or a file's contents after its path and a colon.
STEPS = re.findall(r"(?:`(\S+)`:\n\n)?```\w+\n(.*?)```", TUTORIAL, re.DOTALL)


def test_the_frozen_main_and_settings_fit_100_lines():
    files = dict(STEPS)
    text = files["assignments/scan/scan_main.cu"] + files["assignments/scan/assignment.toml"]
    assert text.count("\n") <= 100


@pytest.mark.parametrize("backend", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_tutorial_ends_with_a_sound_assignment(backend, tmp_path):
    script = [f'warpgrade() {{ {shlex.quote(sys.executable)} -m warpgrade "$@"; }}']
    script += [f"printf %s {shlex.quote(text)} > {path}" if path else text for path, text in STEPS]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT / "grader"), *sys.path])}
    if backend == "gpu":
        script.append("warpgrade calibrate scan")
    else:
        env["NVCC"] = ""  # Without a toolkit, no GPU is used.
    done = subprocess.run(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert re.search(r"1_block_scans.cu +ok", done.stdout)
    assert re.search(r"exclusive.cu +ok", done.stdout)
    assert "scan is sound." in done.stdout
    assert ("on the emulator" in done.stdout) == (backend == "cpu")
    assert ("full_ratio = " in done.stdout) == (backend == "gpu")
