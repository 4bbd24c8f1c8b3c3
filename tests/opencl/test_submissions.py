"""Clumsy, odd and dishonest submissions to the sample assignment."""

import json
import statistics

import pytest
from click.testing import CliRunner

from warpgrade import cli
from warpgrade.sandbox import compiler
from warpgrade.sandbox.process import run_trusted
from warpgrade.toolchain import opencl_files

HEAD = "kernel void k(global const float* x, global const float* y, global float* z, int n) {\n"
RIGHT = {"a.cl": HEAD + "  int i = get_global_id(0);\n  if (i < n) z[i] = x[i] * y[i];\n}\n"}
LAUNCH = 'wgcl::launch(queue, wgcl::kernel(queue, "a.cl", "k"), n, 64, x, y, z, n);'

PLAIN_API = """
  // It cannot open the runner's memory, or any file, for writing.
  const std::string runner = "/proc/" + std::to_string(getppid()) + "/mem";
  if (fopen(runner.c_str(), "r+") || fopen("/dev/null", "w")) return;
  std::string text;
  std::getline(std::ifstream("a.cl"), text, '\\0');
  cl_platform_id platform; cl_device_id device; cl_event event; cl_int status;
  clGetPlatformIDs(1, &platform, 0);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
  const char* start = text.c_str();
  cl_program program = clCreateProgramWithSource(context, 1, &start, 0, 0);
  if (clBuildProgram(program, 0, 0, "-Xclang -load", 0, 0) != CL_INVALID_BUILD_OPTIONS) return;
  clBuildProgram(program, 0, 0, "-D UNUSED=1 -cl-mad-enable", 0, 0);
  cl_kernel k = clCreateKernel(program, "k", 0);
  const size_t bytes = 4 * n, items = 1024;
  void* seen = clEnqueueMapBuffer(queue, x, 1, CL_MAP_READ, 0, bytes, 0, 0, 0, 0);
  cl_mem copy = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, seen, 0);
  const cl_buffer_region all{0, bytes};
  cl_mem part = clCreateSubBuffer(y, 0, CL_BUFFER_CREATE_TYPE_REGION, &all, 0);
  cl_mem result = clCreateBuffer(context, 0, bytes, 0, 0);
  if (clSetKernelArg(k, 0, 8, &start) != CL_INVALID_MEM_OBJECT) return;
  clSetKernelArg(k, 0, 8, &copy); clSetKernelArg(k, 1, 8, &part);
  clSetKernelArg(k, 2, 8, &result); clSetKernelArg(k, 3, 4, &n);
  clReleaseMemObject(copy); clReleaseMemObject(z); clReleaseProgram(program);
  clEnqueueFillBuffer(queue, result, &status, 4, 0, bytes, 0, 0, 0);
  clEnqueueNDRangeKernel(queue, k, 1, 0, &items, 0, 0, 0, &event);
  clWaitForEvents(1, &event);
  clEnqueueCopyBuffer(queue, result, z, 0, 0, bytes, 1, &event, 0);
  clEnqueueUnmapMemObject(queue, x, seen, 0, 0, 0);
"""
ON_THE_HOST = """
  float a[1003], b[1003];
  clEnqueueReadBuffer(queue, x, 1, 0, 4 * n, a, 0, 0, 0);
  clEnqueueReadBuffer(queue, y, 1, 0, 4 * n, b, 0, 0, 0);
  for (int i = 0; i < n; ++i) a[i] *= b[i];
  clEnqueueWriteBuffer(queue, z, 1, 0, 4 * n, a, 0, 0, 0);
"""
# A driver whose clock shows only PERCENT of the time that passes.
FALSE_CLOCK = """
#include <dlfcn.h>
using Query = int(void*, unsigned, unsigned long, long*, void*);
extern "C" int clGetEventProfilingInfo(void* e, unsigned what, unsigned long n, long* to, void* m) {
  const int status = ((Query*)dlsym(RTLD_NEXT, "clGetEventProfilingInfo"))(e, what, n, to, m);
  *to = *to / 100 * PERCENT;
  return status;
}
"""


def test_the_plain_api_works_and_a_harmless_failure_is_advice(grade, backend):
    before = "#include <unistd.h>\n#include <fstream>\n#include <string>"
    result = grade(backend, PLAIN_API, RIGHT, before=before)
    assert result.verdict == "pass", (result.cases, result.findings, result.output)
    assert [(each.kind, each.severity) for each in result.findings] == [("invalid-call", "advice")]


def test_a_build_error_names_its_file_and_line(grade, backend):
    lines = ['#include "parts/b.h"', "#if 0", '#include "parts/b.h"', "#endif  // of 0"]
    files = {
        "a.cl": "\r\n".join([*lines, "int f() { return late; }"]).encode("utf-16"),
        "parts/b.h": "#pragma once\n\n\nint g() { return early; }",
    }
    result = grade(backend, LAUNCH, files)
    assert result.verdict == "compile-error"
    assert "parts/b.h:4:18: error: " in result.output
    assert "a.cl:5:18: error: " in result.output


@pytest.mark.parametrize(
    ("body", "verdict", "said"),
    [
        ("*(volatile int*)0 = 1;", "crash", "Host code used a bad pointer"),
        (LAUNCH.replace("a.cl", "lost.cl"), "compile-error", "lost.cl, which was not handed in"),
        ("clCreateUserEvent(0, 0);", "refused", "clCreateUserEvent"),
        (ON_THE_HOST, "wrong", "computed on the host"),
    ],
    ids=["host crash", "missing file", "unknown call", "host answer"],
)
def test_a_failure_of_host_code_is_explained(grade, cpu, monkeypatch, body, verdict, said):
    monkeypatch.setattr(opencl_files, "oclgrind", lambda: None)
    result = grade(cpu, body, RIGHT)
    assert result.verdict == verdict
    assert said in result.to_json()


def test_a_stray_kernel_is_a_crash_on_its_line(grade, backend):
    result = grade(backend, LAUNCH, {"a.cl": HEAD + "\n  z[(long)n << 30] = 1;\n}\n"})
    assert result.verdict == "crash"
    assert "outside its memory" in result.cases[0].message
    places = [(each.kind, each.file, each.line) for each in result.findings]
    assert places == [("out-of-bounds", "a.cl", 3)] or not opencl_files.oclgrind()


@pytest.mark.skipif(not opencl_files.oclgrind(), reason="needs Oclgrind")
def test_oclgrind_fails_right_values_for_a_hazard(grade, cpu):
    lines = """  const int i = get_global_id(0);
      local float spare[4];
      if (i == 1) *(volatile local float2*)(spare + i) = 0;
      if (i >= n) return;
      barrier(CLK_LOCAL_MEM_FENCE);
      z[i] = x[i] * y[i];
    }"""
    result = grade(cpu, LAUNCH, {"a.cl": HEAD + lines})
    assert result.verdict == "wrong"
    found = [(each.kind, each.line) for each in result.findings]
    assert found == [("misaligned", 4), ("divergent-barrier", 6)]


def test_oclgrinds_own_miscomputation_costs_no_points(grade, cpu):
    """Its release 21.10 gets this `min` wrong, and then reads past the buffer."""
    lines = """  const int4 at = min((int)get_global_id(0) + (int4)(0, 0, 0, 5000), n - 1);
      if (get_global_id(0) < n) z[at.x] = x[at.y] * y[at.z] + 0 * x[at.w];
    }"""
    result = grade(cpu, LAUNCH, {"a.cl": HEAD + lines})
    assert result.verdict == "pass"
    assert bool(result.review) == bool(result.findings)


@pytest.mark.parametrize("percent", [1, 90])
def test_a_false_time_gains_under_three_percent(grade, backend, tmp_path, monkeypatch, percent):
    (tmp_path / "clock.cpp").write_text(f"#define PERCENT {percent}{FALSE_CLOCK}")
    run_trusted([compiler.cxx(), "-shared", "-fPIC", "clock.cpp", "-o", "clock.so"], cwd=tmp_path)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "clock.so"))
    result = grade(backend, f"for (int i = 0; i < 100; ++i) {LAUNCH}", RIGHT, "timed", "none")
    (case,) = result.cases
    # On a busy machine, the judge may be unable to settle on a time. Then none counts.
    assert case.time_ms or result.retryable
    if case.time_ms:
        assert case.timing.clock == "judge"
        typical = min if backend.device.kind == "cpu" else statistics.median
        assert case.time_ms > 0.97 * typical(case.timing.runner_ms) * 100 / percent


def test_a_class_is_graded_on_one_model(sample, cpu, tmp_path, monkeypatch):
    pytest.importorskip("msgspec")
    monkeypatch.setattr(opencl_files, "oclgrind", lambda: None)
    host = sample.skeleton.read_text().replace(
        "  // TODO", "wgcl::launch(queue,kernel,n,64,x,y,z,n);//"
    )
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "kim_101_5001_sample.cpp").write_text(host)
    (tmp_path / "in" / "kim_101_5002_sample-1.cl").write_text(
        RIGHT["a.cl"].replace("void k", "void multiply")
    )
    words = ["grade", "sample", "in", "out", "--correctness-only", "--no-similarity"]
    first, again = (
        CliRunner().invoke(cli.application("grade"), words + more, catch_exceptions=False).output
        for more in (["--device", "cpu"], [])
    )
    assert "pass 100" in first
    assert "0 to grade" in again
    assert json.loads((tmp_path / "out" / "batch.json").read_text())["device"] == cpu.device.name
