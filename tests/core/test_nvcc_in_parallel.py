"""The script that runs nvcc's two passes side by side gives what nvcc gives."""

import re

import pytest

from warpgrade.model.paths import COMMON
from warpgrade.sandbox.process import run
from warpgrade.toolchain import toolkit

pytestmark = pytest.mark.nvcc

KERNEL = """namespace { __global__ void fill(int* to) { int unused; *to = 1; } }
void launch(int* to) { fill<<<1, 1>>>(to); }
"""


def compiled(folder, *driver):
    output = folder / "unit.o"
    output.unlink(missing_ok=True)
    (folder / "kept").mkdir(exist_ok=True)
    nvcc = [toolkit.find().nvcc, "-arch=sm_80", "--resource-usage", "--keep", "--keep-dir", "kept"]
    done = run([*driver, *nvcc, "-c", "-o", output, "unit.cu"], cwd=folder)
    said = re.sub(r"Compile time.*", "", done.output)
    return done.ok, said, output.exists() and output.read_bytes()


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        (KERNEL, True),
        (KERNEL.replace("= 1;", "= 1"), False),
        (KERNEL.replace("*to = 1;", 'asm volatile("no.such.instruction;");'), False),
    ],
    ids=["a warning", "an error of syntax", "an error of the assembler"],
)
def test_the_object_and_the_messages_are_nvccs(tmp_path, text, is_valid):
    (tmp_path / "unit.cu").write_text(text)
    plain = compiled(tmp_path)
    assert plain[0] == is_valid
    assert compiled(tmp_path, "bash", COMMON / "nvcc_in_parallel.sh") == plain


def test_a_file_whose_passes_name_the_module_differently_is_left_to_nvcc(tmp_path):
    """Without an external symbol, nvcc puts its process's number in the module's identifier."""
    (tmp_path / "unit.cu").write_text("namespace { __global__ void alone() {} }\n")
    is_ok, _, code = compiled(tmp_path, "bash", COMMON / "nvcc_in_parallel.sh")
    assert is_ok
    assert len(set(re.findall(rb"_GLOBAL__N__\w+?alone", code))) == 1
