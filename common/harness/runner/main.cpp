// The runner: the only process that holds a student's code. It sees inputs, and never the seed or
// the answers. Nothing that it says is believed unless the judge can check it.
//
//   runner JUDGE_SOCKET SHARED_MEMORY LIBRARY mirrored|separate
//
// The library is loaded only when the judge asks. Until then the process can be trusted, and it
// can make its CUDA context while the library is still being compiled.
//
// A "go" request makes the call. Its fields choose how:
//
//   timed               with the stopwatch, after flushing L2 if it could hold any buffer
//   bare                with no stopwatch, so that the call is all that this process gives the GPU
//   kernels=skip        without its launches; `forward` also passes uploads on: see host_traffic.h
//   copy_bytes, parts   in place of the call, a copy by which the judge calibrates its clocks
#include "harness/device/check.h"
#include "harness/device/stopwatch.h"
#include "harness/protocol/mapping.h"
#include "harness/runner/device_buffers.h"
#include "harness/runner/host_traffic.h"
#include "harness/runner/seal.h"
#include "harness/runner/serving.h"

namespace wg {
namespace {

class Runner {
 public:
  Runner(int shared_memory, std::string library, DeviceBuffers::Mode mode)
      : mapping_(shared_memory), library_(std::move(library)), device_buffers_(mode) {}

  Record serve(const Record& request) {
    Record done("done");
    if (request.kind() == "load") load();
    if (request.kind() == "prepare") prepare(request);
    if (request.kind() == "go") {
      done.set("ms", go(request));
      if (host_traffic.has_downloaded && host_traffic.has_uploaded) done.set("via_host", 1);
      if (const HostBuffer* const value = device_buffers_.return_value()) {
        done.set_bytes("returned", value->data(), value->slot().bytes);
      }
    }
    return done;
  }

 private:
  void load() {
    if (!seal()) throw std::runtime_error("the jail cannot be sealed");
    submission_.load(library_);
  }

  void prepare(const Record& request) {
    host_traffic = {};
#if !WG_GPU
    warpgradeBeginCall(std::hash<std::string>()(request.line()));
#endif
    device_buffers_.arrange(request, [this](size_t bytes) { return mapping_.reach(bytes); });
    if (request.has("wg.workspace")) {
      device_buffers_.renew_workspace(request.integer("wg.workspace"));
      check(cudaDeviceSynchronize(), "setting up the workspace");
      submission_.prepare(device_buffers_.without_buffers(request));
      check_call();
    }
    arguments_ = device_buffers_.arguments(request);
  }

  float go(const Record& request) {
    device_buffers_.upload();
    // A copy from pageable memory may return early, and a non-blocking stream would not wait.
    check(cudaDeviceSynchronize(), "copying the case's buffers");
    const bool is_timed = request.has("timed"), is_bare = request.has("bare");
    host_traffic.is_watched = !is_timed && !is_bare;
    host_traffic.skips_kernels = request.has("kernels");
    if (request.has("kernels") && request.text("kernels") == "forward") {
      host_traffic.forward_to = device_buffers_.outputs();
    }
    std::function<void()> work = [this] {
      submission_.call(arguments_);
#if !WG_GPU
      for (const HostBuffer& buffer : device_buffers_.host_buffers()) {
        warpgradeHandBack(buffer.data());
      }
#endif
    };
    if (request.has("copy_bytes")) {
      work = [this, bytes = request.integer("copy_bytes"), parts = request.integer("parts")] {
        for (int part = 0; part < parts; ++part) {
          if (part > 0) cudaDeviceSynchronize();
          device_buffers_.start_copy(bytes);
        }
      };
    }
#if !WG_GPU
    warpgradeWatchAllocations();
#endif
    float milliseconds = 0;
    if (is_bare) {
      work();
    } else {
      const bool flushes = is_timed && device_buffers_.has_any_on_device();
      milliseconds = flushes ? stopwatch_.time_cold(work) : stopwatch_.time(work);
    }
    check_call();
#if !WG_GPU
    warpgradeReportLeaks();
#endif
    device_buffers_.download();
    return milliseconds;
  }

  static void check_call() {
    const cudaError_t launch = cudaGetLastError();
    const cudaError_t fault = cudaDeviceSynchronize();
    if (fault != cudaSuccess) throw CallFailed{"fault", cudaGetErrorString(fault)};
    if (launch != cudaSuccess) throw CallFailed{"launch", cudaGetErrorString(launch)};
  }

  Mapping mapping_;
  std::string library_;
  DeviceBuffers device_buffers_;
  Stopwatch stopwatch_;
  Arguments arguments_;
  Submission submission_;
};

[[noreturn]] void serve(char** argv) {
  const bool separate = std::string(argv[4]) == "separate";
  const cudaError_t context = cudaFree(nullptr);
  Runner runner(std::stoi(argv[2]), argv[3],
                separate ? DeviceBuffers::Mode::separate : DeviceBuffers::Mode::mirrored);
  serve_judge(std::stoi(argv[1]), [&](const Record& request) {
    check(context, "making a CUDA context");
    return runner.serve(request);
  });
}

}  // namespace
}  // namespace wg

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  try {
    wg::serve(argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
