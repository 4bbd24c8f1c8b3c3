#include "harness/judge/slice_monitor.h"

#include "harness/device/check.h"

#if WG_GPU
namespace wg {
namespace {

// The clock of some GPUs ticks once a microsecond. A switch of contexts takes far longer.
constexpr unsigned long long least_gap_ns = 30'000;

// Loads from these words stand in for the saved context, which is as old in L2 as they are.
constexpr int marker_count = 24;
constexpr int marker_stride = 1056;
__device__ int markers[marker_count * marker_stride];

// Every marker is 0, so each load waits for the one before it.
__device__ long long time_markers() {
  const long long start = clock64();
  int at = 0;
  for (int i = 1; i < marker_count; ++i) at = i * marker_stride + __ldcg(&markers[at]);
  return __ldcg(&markers[at]) == 0 ? clock64() - start : 0;
}

__device__ unsigned long long now_ns() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// One warp reads the clock. Another polls the host, since such a read would blur a gap's edges.
__global__ void watch_for_gaps(SliceMonitor::Shared* host, unsigned long long limit_ns) {
  __shared__ volatile int is_over;
  if (threadIdx.x == 0) is_over = time_markers() < 0 ? 1 : 0;
  __syncthreads();
  if (threadIdx.x == warpSize) {
    host->is_running = 1;
    __threadfence_system();
    while (host->must_stop == 0 && is_over == 0) __nanosleep(2000);
    is_over = 1;
  } else if (threadIdx.x == 0) {
    const unsigned long long start = now_ns();
    unsigned long long last = start, gaps_ns = 0;
    long long load_cycles = 0;
    int gaps = 0;
    bool was_stopped = false;
    while (!was_stopped && last - start < limit_ns) {
      was_stopped = is_over != 0;
      const unsigned long long time = now_ns();
      if (time - last > least_gap_ns) {
        gaps_ns += time - last;
        load_cycles += time_markers();
        ++gaps;
      }
      last = time;
    }
    is_over = 1;
    host->observation = {
        {gaps, 1e-6 * static_cast<double>(gaps_ns), static_cast<double>(load_cycles)},
        1e-6 * static_cast<double>(last - start),
        was_stopped};
  }
}

}  // namespace

SliceMonitor::SliceMonitor() {
  check(cudaHostAlloc(&shared_, sizeof *shared_, cudaHostAllocMapped), "allocating pinned memory");
}

SliceMonitor::~SliceMonitor() {
  cudaFreeHost(shared_);
}

void SliceMonitor::start(double limit_ms) {
  shared_->is_running = 0;
  shared_->must_stop = 0;
  watch_for_gaps<<<1, 64>>>(shared_, static_cast<unsigned long long>(1e6 * limit_ms));
  check(cudaGetLastError(), "watching the GPU");
}

void SliceMonitor::wait_until_running() const {
  while (shared_->is_running == 0 && cudaStreamQuery(nullptr) == cudaErrorNotReady) continue;
  cudaGetLastError();
}

SliceMonitor::Observation SliceMonitor::stop() {
  shared_->must_stop = 1;
  check(cudaDeviceSynchronize(), "watching the GPU");
  return shared_->observation;
}

double SliceMonitor::foreign_share(double duration_ms) {
  start(duration_ms);
  check(cudaDeviceSynchronize(), "watching the GPU");
  return shared_->observation.slices.total_ms / shared_->observation.elapsed_ms;
}

}  // namespace wg
#endif
