#include "harness/stopwatch.h"

#include "harness/check.h"

namespace wg {

#if WG_GPU
namespace {

// Reads rather than writes: dirty lines would be written back during the timed call.
__global__ void read_ballast(uint4* ballast, size_t count) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count && __ldcg(&ballast[i]).x != 0) ballast[i].y = 0;
}

}  // namespace
#endif

Stopwatch::Stopwatch() = default;

Stopwatch::~Stopwatch() {
  cudaFree(ballast_);
}

void Stopwatch::flush_cache() {
#if WG_GPU
  if (ballast_ == nullptr) {
    int cache_bytes = 0;
    check(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, 0), "sizing L2");
    ballast_bytes_ = size_t{3} * cache_bytes;
    check(cudaMalloc(&ballast_, ballast_bytes_), "allocating memory to flush L2 with");
    check(cudaMemset(ballast_, 0, ballast_bytes_), "clearing memory to flush L2 with");
  }
  // This fails, harmlessly, on GPUs that cannot pin lines.
  cudaCtxResetPersistingL2Cache();
  cudaGetLastError();
  const size_t count = ballast_bytes_ / sizeof(uint4);
  read_ballast<<<(count + 255) / 256, 256>>>(static_cast<uint4*>(ballast_), count);
  check(cudaGetLastError(), "flushing L2");
#endif
  check(cudaDeviceSynchronize(), "flushing L2");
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
