#include <cuda_profiler_api.h>

#include "harness/device/stopwatch.h"
#include "harness/runner/device_buffers.h"
#include "harness/standalone/solver.h"

namespace wg {

std::string device_name() {
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0), "looking for a GPU");
  return device.name;
}

bool warms_up() {
  return WG_GPU != 0;
}

Times solve(const Problem& problem, char* host, bool profile) {
  Record request("prepare");
  request.add_missing(problem).set("wg.slots", encode_slots(problem.slots()));
  Stopwatch stopwatch;
  const double start = wall_ms();
  DeviceBuffers device_buffers(DeviceBuffers::Mode::mirrored);
  device_buffers.arrange(request, [=](size_t) { return host; });
  device_buffers.renew_workspace(problem.workspace_bytes);
  if (prepare != nullptr) prepare(device_buffers.without_buffers(request));
  device_buffers.upload();
  check(cudaDeviceSynchronize(), "your set-up");
  const Arguments arguments = device_buffers.arguments(request);
  // `ncu --profile-from-start off` then sees the student's kernels alone.
  if (profile) cudaProfilerStart();
  const double kernel_ms = stopwatch.time([&] { call(arguments); });
  if (profile) cudaProfilerStop();
  check(cudaGetLastError(), "your kernel");
  device_buffers.download();
  return {wall_ms() - start, kernel_ms};
}

}  // namespace wg
