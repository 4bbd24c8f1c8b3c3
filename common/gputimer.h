// Times the GPU work that is queued between Start() and Stop() in the default stream.
#pragma once

#include <cuda_runtime.h>

class GpuTimer {
 public:
  GpuTimer() {
    cudaEventCreate(&start_);
    cudaEventCreate(&stop_);
  }
  ~GpuTimer() {
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }
  GpuTimer(const GpuTimer&) = delete;
  GpuTimer& operator=(const GpuTimer&) = delete;

  void Start() { cudaEventRecord(start_, nullptr); }
  void Stop() { cudaEventRecord(stop_, nullptr); }

  // Waits for the work to finish and returns its time in milliseconds.
  float Elapsed() {
    float milliseconds = 0;
    cudaEventSynchronize(stop_);
    cudaEventElapsedTime(&milliseconds, start_, stop_);
    return milliseconds;
  }

 private:
  cudaEvent_t start_{};
  cudaEvent_t stop_{};
};
