#include "harness/device/stopwatch.h"

#include "harness/device/check.h"

namespace wg {

#if WG_GPU
namespace {

constexpr int flush_block = 256;

// Reads rather than writes: dirty lines would be written back during the timed call.
// submission/streams.cpp keeps other streams from starting while this runs.
__global__ void read_ballast(uint4* ballast, size_t count) {
  const size_t stride = size_t{gridDim.x} * flush_block;
#pragma unroll 1
  for (size_t i = size_t{blockIdx.x} * flush_block + threadIdx.x; i < count; i += stride) {
    const uint4 read = __ldcg(&ballast[i]);
    if ((read.x | read.y | read.z | read.w) != 0) ballast[i].x = 0;
  }
}

}  // namespace
#endif

Stopwatch::Stopwatch() = default;

Stopwatch::~Stopwatch() {
  cudaFree(ballast_);
}

void Stopwatch::start_flush([[maybe_unused]] bool release_pinned) {
#if WG_GPU
  if (ballast_ == nullptr) {
    ballast_bytes_ = size_t{4} * device_attribute(cudaDevAttrL2CacheSize);
    resident_threads_ = device_attribute(cudaDevAttrMultiProcessorCount) *
                        device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    check(cudaMalloc(&ballast_, ballast_bytes_), "allocating memory to flush L2 with");
    check(cudaMemset(ballast_, 0, ballast_bytes_), "clearing memory to flush L2 with");
  }
  // This fails, harmlessly, on GPUs that cannot pin lines.
  if (release_pinned) cudaCtxResetPersistingL2Cache();
  cudaGetLastError();
  read_ballast<<<resident_threads_ / flush_block, flush_block>>>(static_cast<uint4*>(ballast_),
                                                                 ballast_bytes_ / sizeof(uint4));
  check(cudaGetLastError(), "flushing L2");
#endif
}

float Stopwatch::time_cold(const std::function<void()>& work) {
  check(cudaDeviceSynchronize(), "waiting for the GPU");
  // A rehearsal. The runner sleeps between calls, and would be a microsecond late with the clock.
  time([] {});
  start_flush();
  return time(work);
}

float Stopwatch::time(const std::function<void()>& work) {
  timer_.Start();
  work();
  // An event alone would not wait for non-blocking streams.
  cudaDeviceSynchronize();
  timer_.Stop();
  return timer_.Elapsed();
}

}  // namespace wg
